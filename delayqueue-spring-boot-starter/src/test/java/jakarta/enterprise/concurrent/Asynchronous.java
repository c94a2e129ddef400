package jakarta.enterprise.concurrent;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Stands in for Jakarta Concurrency's annotation, which Spring and the starter both match only by name. */
@Retention(RetentionPolicy.RUNTIME)
public @interface Asynchronous {}
