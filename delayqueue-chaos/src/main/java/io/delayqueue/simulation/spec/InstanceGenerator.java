package io.delayqueue.simulation.spec;

import io.delayqueue.GroupOrder;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import lombok.Getter;
import org.jspecify.annotations.Nullable;

/** Draws the instances of one scenario. The constructor draws what they have in common. */
public final class InstanceGenerator {

    private static final List<HandlerKind> HANDLER_KINDS = List.of(HandlerKind.values());
    private static final Duration RATE_PERIOD = Duration.ofMillis(100);

    private final RandomSource random;
    private final HandlerKind usualHandlerKind;
    private final boolean hasDeadListener;
    private final boolean hasRateLimit;
    private final boolean hasGroupRateLimit;
    private final boolean hasTimeouts;
    private final int groupConcurrency;

    @Getter
    private final int partitionCount;

    /** Whether instances can differ in {@code group-order}. */
    @Getter
    private final boolean groupOrderMixed;

    public InstanceGenerator(RandomSource random) {
        this.random = random;
        this.usualHandlerKind = random.drawElement(HANDLER_KINDS);
        this.hasDeadListener = random.drawBoolean(50);
        this.hasRateLimit = random.drawBoolean(20);
        this.hasGroupRateLimit = random.drawBoolean(20);
        this.hasTimeouts = random.drawBoolean(40);
        this.groupConcurrency = random.drawBoolean(15) ? random.drawInt(2, 3) : 1;
        this.partitionCount = random.drawBoolean(12) ? random.drawInt(2, 3) : 1;
        this.groupOrderMixed = random.drawBoolean(25);
    }

    public InstanceSpec drawInstance() {
        return drawInstance(groupOrderMixed && random.drawBoolean(30) ? GroupOrder.NONE : GroupOrder.STRICT);
    }

    /** The lease keeps its default, so none expires. Lost leases are the subject of the fault harness. */
    public InstanceSpec drawInstance(GroupOrder groupOrder) {
        QueueSettings settings = QueueSettings.DEFAULTS.toBuilder()
                .concurrency(random.drawElement(List.of(1, 2, 4, 8)))
                .batchSize(random.drawElement(List.of(1, 3, 10, 100)))
                .batchWait(Duration.ofMillis(random.drawElement(List.of(0, 0, 30, 150))))
                .timeout(
                        hasTimeouts && random.drawBoolean(80)
                                ? Duration.ofMillis(150)
                                : QueueSettings.DEFAULTS.timeout())
                .retryDelays(Collections.nCopies(random.drawInt(0, 3), Duration.ofMillis(random.drawInt(0, 80))))
                .groupOrder(groupOrder)
                .groupConcurrency(groupConcurrency)
                .rateLimit(hasRateLimit ? drawRateLimit(4, 8) : null)
                .groupRateLimit(hasGroupRateLimit ? drawRateLimit(2, 4) : null)
                .partitions(partitionCount)
                .build();
        HandlerKind handlerKind = random.drawBoolean(80) ? usualHandlerKind : random.drawElement(HANDLER_KINDS);
        return new InstanceSpec(handlerKind, hasDeadListener, settings);
    }

    /** Draws an instance that allows each group one attempt in a whole scenario, and never times out. */
    public InstanceSpec drawSinglePermitInstance() {
        InstanceSpec instance = drawInstance();
        QueueSettings settings = instance.settings().toBuilder()
                .groupRateLimit(new RateLimit(1, Duration.ofMillis(Behavior.LONG_DELAY_MILLIS)))
                .rateLimit(null)
                .timeout(QueueSettings.DEFAULTS.timeout())
                .partitions(1)
                .build();
        return new InstanceSpec(instance.handlerKind(), instance.hasDeadListener(), settings);
    }

    private @Nullable RateLimit drawRateLimit(int minCount, int maxCount) {
        return random.drawBoolean(90) ? new RateLimit(random.drawInt(minCount, maxCount), RATE_PERIOD) : null;
    }
}
