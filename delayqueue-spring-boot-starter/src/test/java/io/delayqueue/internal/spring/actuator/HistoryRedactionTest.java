package io.delayqueue.internal.spring.actuator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.FinishedMessage;
import io.delayqueue.MessageHistory;
import io.delayqueue.RunResult;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class HistoryRedactionTest {

    @Test
    void errorOfFailedOccurrenceFollowsShowValues() {
        FinishedMessage run = new FinishedMessage(
                "orders", "a", RunResult.FAILED, Instant.EPOCH, Instant.EPOCH, 1, Duration.ofSeconds(2), "s3cret");
        MessageHistory history = new MessageHistory(List.of(run), Instant.EPOCH);

        assertThat(new String(ResponseSerializer.serialize(history, true), UTF_8))
                .contains("s3cret");
        assertThat(new String(ResponseSerializer.serialize(history, false), UTF_8))
                .contains("FAILED", "duration")
                .doesNotContain("s3cret");
    }
}
