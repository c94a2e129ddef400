package io.delayqueue.internal.consumer;

import io.delayqueue.internal.store.MessageSize;
import java.util.concurrent.atomic.AtomicLong;
import lombok.RequiredArgsConstructor;

/** Bounds the size of the messages that the consumers of one engine have claimed and not yet settled. Thread-safe. */
@RequiredArgsConstructor
public final class InFlightBytesLimiter {

    private final long maxBytes;
    private final AtomicLong unacknowledgedBytes = new AtomicLong();

    /** Creates a limiter of {@link MessageSize#HEAP_BUDGET_BYTES}. */
    public static InFlightBytesLimiter ofHeap() {
        return new InFlightBytesLimiter(MessageSize.HEAP_BUDGET_BYTES);
    }

    ConsumerUsage createConsumerUsage() {
        return new ConsumerUsage();
    }

    /** One consumer's share of the total. Accessed only by that consumer's event loop. */
    final class ConsumerUsage {

        private long bytes;

        long getBytes() {
            return bytes;
        }

        void setBytes(long newBytes) {
            if (newBytes != bytes) {
                unacknowledgedBytes.addAndGet(newBytes - bytes);
                bytes = newBytes;
            }
        }

        /** A consumer with no unsettled bytes may always claim, so that one queue cannot starve another. */
        boolean allowsClaim() {
            return bytes == 0 || unacknowledgedBytes.get() < maxBytes;
        }
    }
}
