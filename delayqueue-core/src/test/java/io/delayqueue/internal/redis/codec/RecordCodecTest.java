package io.delayqueue.internal.redis.codec;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.SerializedRecurrence;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RecordCodecTest {

    @Test
    void optionsAreEncodedInAscendingOrderOfTags() {
        MessageOptions options = new MessageOptions(
                new SerializedRecurrence(new byte[] {1}, new byte[] {2, 3}),
                Duration.ofSeconds(4),
                Duration.ofSeconds(5),
                "group",
                List.of(Duration.ZERO, Duration.ofDays(36_500)),
                Duration.ofSeconds(7));

        byte[] record = RecordCodec.encode(new MessageBody(Map.of(), new byte[] {6}, options));

        ByteBuffer attributes =
                ByteBuffer.wrap(record, 3, ByteBuffer.wrap(record).getChar(1));
        List<Byte> tags = new ArrayList<>();
        while (attributes.hasRemaining()) {
            tags.add(attributes.get());
            attributes.get(new byte[attributes.getChar()]);
        }
        assertThat(tags).hasSize(7).isSorted();
        assertThat(RecordCodec.decode(record).body().options()).isEqualTo(options);
    }
}
