package io.delayqueue.internal.feed.expiry;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ExpiryEventBufferTest {

    @Test
    void fullBufferRejectsFurtherKeys() {
        ExpiryEventBuffer buffer = new ExpiryEventBuffer();
        assertThat(IntStream.range(0, 300_000)
                        .filter(i -> buffer.offerKey(new byte[1]))
                        .count())
                .isEqualTo(200_000);
    }
}
