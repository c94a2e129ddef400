package io.delayqueue.internal.redis.transport;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * The arguments of the WAIT command that follows a write.
 *
 * @param replicaCount the number of replicas that must acknowledge the write
 * @param timeout the maximum wait per attempt
 */
public record ReplicaWait(int replicaCount, Duration timeout) {

    /** Sends no WAIT command. */
    public static final ReplicaWait NONE = new ReplicaWait(0, Duration.ZERO);

    /**
     * Returns a future for a script's reply, which is passed to {@code result} once WAIT has returned {@code ackCount}.
     * If the script succeeded, any failure of WAIT is transient and leaves the outcome unknown.
     */
    CompletableFuture<Object> deferReply(CompletableFuture<Object> result, CompletableFuture<Integer> ackCount) {
        CompletableFuture<Object> reply = new CompletableFuture<>();
        ackCount.whenComplete((count, waitError) -> reply.whenComplete((value, scriptError) -> {
            if (scriptError != null) {
                result.completeExceptionally(scriptError);
            } else if (waitError != null) {
                String message = String.valueOf(
                        RedisExceptionTranslator.translate(waitError).getMessage());
                result.completeExceptionally(new StoreException(Kind.TRANSIENT, true, message, waitError));
            } else if (count < replicaCount) {
                String message = "Too few replicas acknowledged the write within replica-timeout=%d ms; replicas=%d."
                        .formatted(timeout.toMillis(), replicaCount);
                result.completeExceptionally(new StoreException(Kind.TRANSIENT, true, message, null));
            } else {
                result.complete(value);
            }
        }));
        return reply;
    }
}
