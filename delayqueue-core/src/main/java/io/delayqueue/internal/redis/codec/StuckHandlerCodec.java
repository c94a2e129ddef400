package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.StuckHandler;
import io.delayqueue.internal.store.StuckHandlerReport;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Encodes a consumer's {@link StuckHandlerReport}: the count (4 bytes), then for each listed handler its running time in
 * milliseconds (8 bytes), the length of its message id (4 bytes) and that id. A report with the count 0 is empty.
 */
public final class StuckHandlerCodec {

    private StuckHandlerCodec() {}

    public static byte[] encodeReport(StuckHandlerReport report) {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        if (report.count() > 0) {
            output.writeBytes(
                    ByteBuffer.allocate(Integer.BYTES).putInt(report.count()).array());
        }
        for (StuckHandler handler : report.longestRunning()) {
            byte[] id = handler.id().getBytes(UTF_8);
            output.writeBytes(ByteBuffer.allocate(Long.BYTES + Integer.BYTES + id.length)
                    .putLong(handler.runningTime().toMillis())
                    .putInt(id.length)
                    .put(id)
                    .array());
        }
        return output.toByteArray();
    }

    /**
     * Merges the entries of {@code read-stuck-reports.lua}, and adds each report's age to its running times.
     *
     * @param nowMillis Redis's time when it read the entries
     */
    public static StuckHandlerReport decodeReports(ArrayReply entries, long nowMillis) {
        int totalCount = 0;
        List<StuckHandler> handlers = new ArrayList<>();
        for (int i = 0; i < entries.size(); i++) {
            ArrayReply entry = entries.getArray(i);
            long ageMillis = Math.max(0, nowMillis - entry.getLong(0));
            ByteBuffer report = ByteBuffer.wrap(entry.getBytes(2));
            totalCount += report.getInt();
            while (report.hasRemaining()) {
                Duration runningTime = Duration.ofMillis(report.getLong() + ageMillis);
                byte[] id = new byte[report.getInt()];
                report.get(id);
                handlers.add(new StuckHandler(new String(id, UTF_8), entry.getString(1), runningTime));
            }
        }
        return new StuckHandlerReport(totalCount, handlers);
    }
}
