package io.delayqueue.internal.spring.transaction;

import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.MONGO_GET_SESSION;
import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.MONGO_SET_SESSION;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.util.ReflectionUtils;

/** Observes the commit of a reactive MongoDB ClientSession. The driver is not a compile-time dependency. */
final class MongoSessionObserver extends ReactiveResourceObserver<Object> {

    private MongoSessionObserver(Object session, Object holder, ReactiveTransactionChanges changes) {
        super(session, holder, MONGO_SET_SESSION, changes);
    }

    /** Observes each session in {@code transactionResources}, until {@link #detach}. */
    static List<MongoSessionObserver> attachAll(
            Collection<Object> transactionResources, ReactiveTransactionChanges changes) {
        List<MongoSessionObserver> observers = new ArrayList<>();
        for (Object resource : transactionResources) {
            Object session = ReflectiveMethod.areInvocableOn(resource, MONGO_GET_SESSION, MONGO_SET_SESSION)
                    ? MONGO_GET_SESSION.invoke(resource)
                    : null;
            if (session != null) {
                MongoSessionObserver observer = new MongoSessionObserver(session, resource, changes);
                observer.attach(
                        Objects.requireNonNull(MONGO_GET_SESSION.getMethod()).getReturnType());
                observers.add(observer);
            }
        }
        return observers;
    }

    @Override
    @Nullable
    Object intercept(Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("commitTransaction")) {
            return observeCommit(
                    () -> (Publisher<?>) Objects.requireNonNull(ReflectionUtils.invokeMethod(method, target)));
        }
        if (method.getName().equals("abortTransaction")) {
            onRollbackRequested();
        }
        return invokeTarget(method, arguments);
    }
}
