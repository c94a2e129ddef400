package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GroupOrder;
import io.delayqueue.PostponeException;
import io.delayqueue.RateLimit;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Verifies that prefetched messages and changed settings leave no state behind that delays a group. */
class GroupPrefetchTest extends AbstractRedisTest {

    @Test
    void requeuedMessagesDoNotUseGroupRateLimit() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (Integer.parseInt(payload) % 100 >= 98) {
                Thread.sleep(200);
            }
        });
        DelayQueueService service = startProducer();
        // Each group's second message must wait for an hour.
        for (int round = 0; round < 2; round++) {
            service.scheduleAll(
                    QUEUE_CODE,
                    IntStream.range(0, 500)
                            .mapToObj(i -> DelayedMessage.of(String.valueOf(i)).group("g" + i))
                            .toList());
        }
        startConsumer(createSettingsBuilder().concurrency(2).groupRateLimit(new RateLimit(1, HOUR)), handler);

        handler.awaitMessages(500);

        await().until(() -> getQueueCounts().running() == 0);
        assertThat(handler.getPayloads()).hasSize(500).doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void blockedGroupContinuesAfterStrictOrderIsTurnedOff(boolean raiseConcurrency) {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("first")) {
                throw new PostponeException(HOUR);
            }
        });
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of(
                                DelayedMessage.of("first").group("g"),
                                DelayedMessage.of("second").group("g")));
        DelayQueueEngine strictConsumer = startConsumer(createSettingsBuilder(), handler);
        handler.awaitMessages(1);
        await().until(() -> getQueueCounts().running() == 0);
        strictConsumer.close();

        startConsumer(
                raiseConcurrency
                        ? createSettingsBuilder().groupConcurrency(2)
                        : createSettingsBuilder().groupOrder(GroupOrder.NONE),
                handler);

        handler.awaitMessages(2);
        assertThat(handler.getPayloads()).containsExactly("first", "second");
    }
}
