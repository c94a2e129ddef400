package io.delayqueue.internal.spring.listener;

import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import kotlin.ResultKt;
import kotlin.Unit;
import kotlin.coroutines.EmptyCoroutineContext;
import kotlinx.coroutines.BuildersKt;
import kotlinx.coroutines.Job;
import kotlinx.coroutines.JobKt;
import org.jspecify.annotations.Nullable;

/**
 * Runs a Kotlin {@code suspend} function on the worker thread, so that it keeps that thread's trace and logging
 * context. An interrupt cancels the coroutine. This class is loaded only if kotlinx-coroutines is on the classpath.
 */
record SuspendFunctionInvoker(AnnotatedBeanMethod.BoundMethod boundMethod) implements BlockingMethodInvoker {

    @Override
    public void invoke(Object... arguments) throws InterruptedException {
        AtomicReference<@Nullable Job> startedJob = new AtomicReference<>();
        try {
            runCoroutine(arguments, startedJob);
        } catch (InterruptedException e) {
            // runBlocking cancels the coroutine, but may throw while it is still running on another dispatcher.
            Job job = startedJob.get();
            if (job != null) {
                awaitCompletion(job);
            }
            throw e;
        }
    }

    private static void awaitCompletion(Job job) {
        CompletableFuture<Unit> completion = new CompletableFuture<>();
        job.invokeOnCompletion(cause -> {
            completion.complete(Unit.INSTANCE);
            return Unit.INSTANCE;
        });
        completion.join();
    }

    private void runCoroutine(Object[] arguments, AtomicReference<@Nullable Job> startedJob)
            throws InterruptedException {
        BuildersKt.runBlocking(EmptyCoroutineContext.INSTANCE, (scope, continuation) -> {
            startedJob.set(JobKt.getJob(scope.getCoroutineContext()));
            Object[] argumentsWithContinuation = Arrays.copyOf(arguments, arguments.length + 1);
            argumentsWithContinuation[arguments.length] = continuation;
            try {
                return boundMethod.invoke(argumentsWithContinuation);
            } catch (Exception e) {
                // Rethrows a checked exception unwrapped, which the lambda's signature does not allow in Java.
                ResultKt.throwOnFailure(ResultKt.createFailure(e));
                return null;
            }
        });
    }
}
