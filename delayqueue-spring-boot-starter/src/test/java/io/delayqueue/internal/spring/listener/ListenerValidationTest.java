package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.mockito.Mockito.mock;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.TypedQueue;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.QueueCode;
import io.delayqueue.spring.Recurring;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import io.delayqueue.testbed.SharedRedis;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import kotlin.coroutines.Continuation;
import kotlinx.coroutines.Job;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Each nested type annotated with {@link ExpectedError} is an application whose start-up must fail. */
class ListenerValidationTest {

    private static final RedissonClient CLIENT =
            Redisson.create(SharedRedis.getInstance().createConfig());

    @Retention(RetentionPolicy.RUNTIME)
    @interface ExpectedError {
        String[] value();
    }

    record Order(String id) {}

    @ExpectedError({"Flux<", "flux.then()"})
    interface ReturnsFlux {
        @DelayQueueListener("q")
        Flux<String> onOrder(Order order);
    }

    @ExpectedError("Future<")
    interface ReturnsFuture {
        @DelayQueueListener("q")
        Future<?> onOrder(Order order);
    }

    @ExpectedError("Callable<")
    interface ReturnsCallable {
        @DelayQueueListener("q")
        Callable<String> onOrder(Order order);
    }

    @ExpectedError("returns java.lang.Object")
    interface ReturnsObject {
        @DelayQueueListener("q")
        Object onOrder(Order order);
    }

    @ExpectedError("asynchronous result that cannot be awaited")
    interface ReturnsNestedAsyncType {
        @DelayQueueListener("q")
        CompletableFuture<Mono<Void>> onOrder(Order order);
    }

    @ExpectedError("Job")
    interface ReturnsCoroutineJob {
        @DelayQueueListener("q")
        Object onOrder(Order order, Continuation<? super Job> continuation);
    }

    @ExpectedError("is @Async")
    static class AsyncListener {
        @Async
        @DelayQueueListener("q")
        void onOrder(Order order) {}
    }

    @ExpectedError("is @Async")
    static class AsyncDeadListener extends ValidListener {
        @Async
        @DelayQueueDeadListener("q")
        void onDeadLetter(Order order) {}
    }

    @ExpectedError({"onDead", "is @Async"})
    static class AsyncOnDead extends RecordingHandler<Order> {
        AsyncOnDead() {
            super("q");
        }

        @Async
        @Override
        public void onDead(Order order, Delivery delivery, String error) {}
    }

    @ExpectedError("one payload")
    interface TwoPayloads {
        @DelayQueueListener("q")
        void onOrder(Order order, String secondPayload);
    }

    @ExpectedError("only a Batch")
    interface BatchAndDelivery {
        @DelayQueueListener("q")
        void onOrder(Batch<Order> batch, Delivery delivery);
    }

    @ExpectedError("Batch<Order>")
    interface UntypedBatch {
        @DelayQueueListener("q")
        void onOrder(Batch<?> batch);
    }

    @ExpectedError({"Runnable", "can never be read"})
    interface UnreadablePayload {
        @DelayQueueListener("q")
        void onOrder(Runnable task);
    }

    @ExpectedError({"UnsetPlaceholder", "invalid queue code", "placeholder"})
    static class UnsetPlaceholder {
        @DelayQueueListener("${not.set}")
        void onOrder(Order order) {}
    }

    static class ValidListener {
        @DelayQueueListener("q")
        void onOrder(Order order) {}
    }

    @ExpectedError({"two handlers", "onOrder()", "onOrderDuplicate()"})
    static class TwoListeners extends ValidListener {
        @DelayQueueListener("q")
        void onOrderDuplicate(Order order) {}
    }

    @ExpectedError({"would never run", "'other'"})
    static class DeadListenerWithoutHandler extends ValidListener {
        @DelayQueueDeadListener("other")
        void onDeadLetter(Order order) {}
    }

    @ExpectedError("same payload type")
    static class DeadListenerWithMismatchedType extends ValidListener {
        @DelayQueueDeadListener("q")
        void onDeadLetter(String error) {}
    }

    @ExpectedError({"onDeadLetter()", "onDeadLetterDuplicate()", "Keep one"})
    static class TwoDeadListeners extends ValidListener {
        @DelayQueueDeadListener("q")
        void onDeadLetter(Order order) {}

        @DelayQueueDeadListener("q")
        void onDeadLetterDuplicate(Order order) {}
    }

    static class FinalMethodListener {
        @DelayQueueListener("q")
        final void onOrder(Order order) {}
    }

    @ExpectedError({"proxy", "final"})
    static class ProxiedFinalMethod {
        @Bean
        FinalMethodListener finalMethodListener() {
            return (FinalMethodListener) new ProxyFactory(new FinalMethodListener()).getProxy();
        }
    }

    static class FinalMethodHandler extends RecordingHandler<Order> {
        FinalMethodHandler() {
            super("q");
        }

        @Override
        public final void execute(Order order, Delivery delivery) {}
    }

    @ExpectedError({"execute()", "proxy", "final"})
    static class ProxiedFinalHandlerMethod {
        @Bean
        Object finalMethodHandler() {
            ProxyFactory factory = new ProxyFactory(new FinalMethodHandler());
            factory.setProxyTargetClass(true);
            return factory.getProxy();
        }
    }

    @ExpectedError("is @Async")
    static class AsyncJob {
        @Async
        @Recurring(name = "q", every = "1h")
        void runJob() {}
    }

    @ExpectedError("is @Async")
    @EnableAsync(annotation = ScopedCustomAsyncListener.CustomAsync.class)
    static class ScopedCustomAsyncListener {
        @Retention(RetentionPolicy.RUNTIME)
        @interface CustomAsync {}

        static class Listener {
            @CustomAsync
            @DelayQueueListener("q")
            void onOrder(Order order) {}
        }

        @Bean
        @Scope(scopeName = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
        Listener listener() {
            return new Listener();
        }
    }

    @ExpectedError({"TypedQueue<java.lang.String>", "its handler takes"})
    static class QueueWithMismatchedType extends ValidListener {
        @Autowired
        @QueueCode("q")
        TypedQueue<String> queue;
    }

    @ExpectedError({"no handler in this application takes that type", "@QueueCode"})
    static class QueueWithoutHandler extends ValidListener {
        @Autowired
        TypedQueue<List<Order>> queue;
    }

    @ExpectedError({"[q, r]", "@QueueCode"})
    static class QueueWithTwoHandlers extends ValidListener {
        @Autowired
        TypedQueue<Order> queue;

        @DelayQueueListener("r")
        void onOrderFromSecondQueue(Order order) {}
    }

    static Stream<Class<?>> listInvalidApplications() {
        return Stream.of(ListenerValidationTest.class.getDeclaredClasses())
                .filter(type -> type.isAnnotationPresent(ExpectedError.class));
    }

    @AfterAll
    static void shutDownClient() {
        CLIENT.shutdown();
    }

    @ParameterizedTest
    @MethodSource("listInvalidApplications")
    void startupFailsWithExpectedError(Class<?> applicationClass) {
        Throwable failure = catchThrowable(() -> (applicationClass.isInterface()
                        ? TestApplications.createWithoutClient()
                        : TestApplications.createWithoutClient(applicationClass))
                .initializers(context -> {
                    context.getBeanFactory().registerSingleton("client", CLIENT);
                    if (applicationClass.isInterface()) {
                        context.getBeanFactory().registerSingleton("listener", mock(applicationClass));
                    }
                })
                .run()
                .close());
        assertThat(failure).isNotNull();
        assertThat(NestedExceptionUtils.getMostSpecificCause(failure))
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageContainingAll(
                        applicationClass.getAnnotation(ExpectedError.class).value());
    }
}
