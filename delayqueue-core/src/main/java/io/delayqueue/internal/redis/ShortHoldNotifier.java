package io.delayqueue.internal.redis;

import io.delayqueue.internal.store.IdleState;
import io.delayqueue.internal.store.WriteCommand;
import java.util.List;
import lombok.RequiredArgsConstructor;

/**
 * Wakes a partition's consumers before a hold whose timeout is so short that idle consumers would not see it in time.
 * Consumers poll for a while after a wake-up, so one covers the holds that follow it closely. Thread-safe.
 */
@RequiredArgsConstructor
final class ShortHoldNotifier {

    private static final long HORIZON_MILLIS = IdleState.WAKEUP_HORIZON.toMillis();
    private static final long MIN_INTERVAL_NANOS = IdleState.MIN_POLLING_TIME.toNanos() / 3;

    private final Runnable wakeupPublisher;
    private volatile long lastWakeupAtNanos = System.nanoTime() - MIN_INTERVAL_NANOS;

    void beforeWrite(List<WriteCommand> commands) {
        for (WriteCommand command : commands) {
            WriteCommand.TransactionRef transaction = command.transactionRef();
            if (transaction != null
                    && transaction.timeout().toMillis() < HORIZON_MILLIS
                    && command.kind() != WriteCommand.Kind.RELEASE
                    && command.kind() != WriteCommand.Kind.DISCARD) {
                long nowNanos = System.nanoTime();
                if (nowNanos - lastWakeupAtNanos >= MIN_INTERVAL_NANOS) {
                    lastWakeupAtNanos = nowNanos;
                    wakeupPublisher.run();
                }
                return;
            }
        }
    }
}
