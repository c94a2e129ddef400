package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.Repeat;
import java.time.Instant;
import java.time.Period;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests a series whose time zone this JVM does not know, as if a newer JVM had stored it. */
class UnreadableRuleTest extends AbstractRedisTest {

    private static final String KNOWN_ZONE = "Asia/Tokyo";
    private static final String UNKNOWN_ZONE = "Asia/Zzzzz";

    @Test
    void occurrenceIsPostponedUntilAnInstanceCanReadItsRule() {
        Instant latestFireTime = Instant.now().truncatedTo(ChronoUnit.SECONDS).minus(HOUR);
        startProducer()
                .schedule(
                        QUEUE_CODE,
                        DelayedMessage.of("payload")
                                .id("daily")
                                .at(latestFireTime.minus(3, ChronoUnit.DAYS))
                                .repeat(Repeat.every(Period.ofDays(1), ZoneId.of(KNOWN_ZONE))));
        replaceInRecord(KNOWN_ZONE, UNKNOWN_ZONE);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        DelayQueueEngine oldEngine = startConsumer(createSettingsBuilder().retryDelays(List.of()), handler);
        await().until(() -> oldEngine.status().get(0).unreadableRule() != null);

        assertThat(oldEngine.status().get(0).healthy()).isTrue();
        assertThat(oldEngine.status().get(0).unreadableRule()).contains("'daily'", UNKNOWN_ZONE);
        assertThat(oldEngine.service().find(QUEUE_CODE, "daily").orElseThrow().attempts())
                .isZero();
        assertThat(getQueueCounts().dead()).isZero();
        assertThat(handler.getPayloads()).isEmpty();

        oldEngine.close();
        replaceInRecord(UNKNOWN_ZONE, KNOWN_ZONE);
        shiftDueTimeToNow();
        startConsumer(createSettingsBuilder(), handler);
        Delivery delivery = handler.awaitMessages(1).get(0).delivery();

        // The misfire policy applies, since the occurrence has never started.
        assertThat(delivery.scheduledFor()).isEqualTo(latestFireTime);
        assertThat(delivery.attempt()).isEqualTo(1);
        await().until(() -> getQueueCounts().waiting() == 1 && getQueueCounts().running() == 0);
    }

    /** Replaces text of equal length. */
    private void replaceInRecord(String oldText, String newText) {
        String script = "return redis.call('HSET', KEYS[1], 'daily',"
                + " (redis.call('HGET', KEYS[1], 'daily'):gsub(ARGV[1], ARGV[2])))";
        redis.executeCommand("EVAL", script, "1", "delayqueue:{orders}:messages", oldText, newText);
    }

    /** Ends the delay of 30 seconds. The record has the due time too, for which its scheduled time is valid. */
    private void shiftDueTimeToNow() {
        String script = """
                local oldTime, newTime = tonumber(redis.call('ZSCORE', KEYS[2], 'daily')), tonumber(ARGV[1])
                local record = redis.call('HGET', KEYS[1], 'daily')
                local index = record:find(struct.pack('>d', oldTime), 1, true)
                redis.call('HSET', KEYS[1], 'daily', record:sub(1, index - 1) .. struct.pack('>d', newTime) .. record:sub(index + 8))
                return redis.call('ZADD', KEYS[2], ARGV[1], 'daily')
                """;
        redis.executeCommand(
                "EVAL",
                script,
                "2",
                "delayqueue:{orders}:messages",
                "delayqueue:{orders}:waiting",
                Long.toString(getRedisTimeMicros() / 1000));
    }
}
