package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.Repeat;
import io.delayqueue.testbed.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Tests a fixed delay on a slow network, where a consumer knows Redis's time only to within a round trip. */
class FixedDelayLatencyTest extends AbstractRedisTest {

    private static final Duration DELAY = Duration.ofMillis(200);

    private record Execution(long scheduledForMicros, long endedAtMicros) {}

    @Test
    void replyLatencyDoesNotShortenDelay() {
        List<Execution> executions = new CopyOnWriteArrayList<>();
        DelayQueueHandler<String> handler = new DelayQueueHandler<>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(String payload, Delivery delivery) {
                executions.add(new Execution(delivery.scheduledFor().toEpochMilli() * 1000, getRedisTimeMicros()));
            }
        };
        try (FaultProxy proxy = FaultProxy.start(redis);
                DelayQueueEngine engine =
                        startEngine(createEngineBuilder(proxy.getClient()).handler(String.class, handler))) {
            proxy.setDelay(ofMillis(50));
            engine.service()
                    .schedule(
                            QUEUE_CODE,
                            DelayedMessage.of("payload")
                                    .id("series")
                                    .repeat(Repeat.fixedDelay(DELAY).times(3)));
            await().until(() -> executions.size() == 3);
        }

        for (int i = 1; i < executions.size(); i++) {
            assertThat(executions.get(i).scheduledForMicros())
                    .isGreaterThanOrEqualTo(executions.get(i - 1).endedAtMicros() + DELAY.toNanos() / 1000);
        }
    }
}
