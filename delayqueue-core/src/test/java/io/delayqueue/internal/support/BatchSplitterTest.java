package io.delayqueue.internal.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.Partition;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class BatchSplitterTest {

    private static final int MB = Partition.MAX_BATCH_BYTES;

    @Test
    void batchEndsAtSizeOrByteLimit() {
        assertThat(Partition.BATCH_SPLITTER.split(Collections.nCopies(600, 1), size -> size))
                .extracting(List::size)
                .containsExactly(256, 256, 88);
        assertThat(Partition.BATCH_SPLITTER.split(List.of(5 * MB, 1, MB - 2, 2, 3), size -> size))
                .containsExactly(List.of(5 * MB), List.of(1, MB - 2, 2), List.of(3));
    }

    @Test
    void batchEndsBeforeFirstIneligibleItem() {
        Queue<Integer> items = new ArrayDeque<>(List.of(1, 2, 9, 3));

        assertThat(Partition.BATCH_SPLITTER.pollBatchWhile(items, size -> size, size -> size < 9))
                .containsExactly(1, 2);
        assertThat(items).containsExactly(9, 3);
    }
}
