/** Finds handler beans and annotated methods, and registers them with the engine. */
@NullMarked
package io.delayqueue.internal.spring.listener;

import org.jspecify.annotations.NullMarked;
