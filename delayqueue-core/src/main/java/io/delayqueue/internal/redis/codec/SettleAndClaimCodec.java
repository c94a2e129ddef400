package io.delayqueue.internal.redis.codec;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.RecordCodec.DecodedRecord;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Encodes the arguments and decodes the reply of one call of {@code queue/settle-and-claim.lua}. */
public final class SettleAndClaimCodec {

    /** Added to a disposition's code if the settlement has details; see {@link #encodeDetails}. */
    static final int HAS_DETAILS_FLAG = 64;

    /** Added to a disposition's code if the settlement is {@link Settlement#forced()}. */
    static final int FORCED_FLAG = 32;

    /** The failure flag of details that end with {@link HistoryCodec#encodeFailureMetadata}. */
    private static final byte FAILED_OCCURRENCE = 2;

    private static final SettlementResult[] SETTLEMENT_RESULTS = SettlementResult.values();
    private static final byte[] EMPTY_BYTES = {};
    private static final byte[] TRACE_HEADERS = encodeArg(String.join(" ", BatchClaimOptions.TRACE_HEADERS));

    private final String newLeaseToken;
    private final List<Settlement> settlements;
    /** Indexes into {@code settlements}, by lease token. The script takes settlements and returns results by lease. */
    private final Map<String, List<Integer>> indexesByLease;

    private final Map<Long, String> stackTracesByFingerprint = new HashMap<>();

    public SettleAndClaimCodec(String newLeaseToken, List<Settlement> settlements) {
        this.newLeaseToken = newLeaseToken;
        this.settlements = settlements;
        this.indexesByLease = Settlement.groupIndexesByLease(settlements);
        for (Settlement settlement : settlements) {
            if (settlement.failure() != null) {
                stackTracesByFingerprint.put(
                        settlement.failure().fingerprint(), settlement.failure().stack());
            }
        }
    }

    public List<byte[]> encodeArgs(ClaimRequest request) {
        GroupClaimOptions groupOptions = request.groupOptions();
        List<byte[]> args = new ArrayList<>(3 + 5 * indexesByLease.size());
        byte[] batchOptions = encodeBatchOptions(request.batchOptions());
        args.add(ByteBuffer.allocate(9 * Double.BYTES + 3 + batchOptions.length)
                .putDouble(request.limit())
                .putDouble((double) request.leaseDuration().toMillis())
                .putDouble(request.rateLimit().intervalMillis())
                .putDouble(request.rateLimit().burstToleranceMillis())
                .putDouble(
                        request.expireAfter() == null
                                ? -1
                                : (double) request.expireAfter().toMillis())
                .put(encodeFlag(request.deadLetterCallbacks()))
                .putDouble(groupOptions.concurrency())
                .putDouble(groupOptions.maxClaimsPerGroup())
                .putDouble(groupOptions.rateLimit().intervalMillis())
                .putDouble(groupOptions.rateLimit().burstToleranceMillis())
                .put(encodeFlag(groupOptions.strictOrder()))
                .put(encodeFlag(groupOptions.claimGroupsFirst()))
                .put(batchOptions)
                .array());
        args.add(encodeArg(newLeaseToken));
        ByteArrayOutputStream encodedStackTraces = new ByteArrayOutputStream(0);
        stackTracesByFingerprint.forEach((fingerprint, stackTrace) -> {
            byte[] stackTraceBytes = encodeArg(stackTrace);
            encodedStackTraces.writeBytes(ByteBuffer.allocate(12)
                    .putLong(fingerprint)
                    .putInt(stackTraceBytes.length)
                    .array());
            encodedStackTraces.writeBytes(stackTraceBytes);
        });
        args.add(encodedStackTraces.toByteArray());
        indexesByLease.forEach((leaseToken, indexes) -> addLeaseArgs(args, leaseToken, indexes));
        return args;
    }

    private static byte[] encodeBatchOptions(@Nullable BatchClaimOptions options) {
        if (options == null) {
            return EMPTY_BYTES;
        }
        byte[] traceHeaders = options.requiresEqualHeaders() ? TRACE_HEADERS : EMPTY_BYTES;
        return ByteBuffer.allocate(3 * Double.BYTES + 3 + traceHeaders.length)
                .putDouble(options.size())
                .putDouble((double) options.maxWait().toMillis())
                .putDouble(options.permitsPerPeriod())
                .put(encodeFlag(options.requiresEqualHeaders()))
                .putChar((char) traceHeaders.length)
                .put(traceHeaders)
                .array();
    }

    private void addLeaseArgs(List<byte[]> args, String leaseToken, List<Integer> indexes) {
        byte[] positions = new byte[indexes.size()];
        byte[] dispositions = new byte[indexes.size()];
        ByteArrayOutputStream details = new ByteArrayOutputStream(0);
        List<byte[]> keys = new ArrayList<>(indexes.size());
        List<Settlement> leaseSettlements = new ArrayList<>(indexes.size());
        for (int i = 0; i < positions.length; i++) {
            Settlement settlement = settlements.get(indexes.get(i));
            positions[i] = (byte) settlement.claim().position();
            dispositions[i] =
                    (byte) (LuaScript.toCode(settlement.disposition()) + (settlement.forced() ? FORCED_FLAG : 0));
            keys.add(settlement.claim().key().toBytes());
            leaseSettlements.add(settlement);
            if (!settlement.needsNoRecord()) {
                dispositions[i] = (byte) (dispositions[i] + HAS_DETAILS_FLAG);
                details.writeBytes(encodeDetails(settlement));
            }
        }
        byte[] historyMetadata = HistoryCodec.encodeMetadata(leaseSettlements);
        byte[] metadataAndDetails = ByteBuffer.allocate(Character.BYTES + historyMetadata.length + details.size())
                .putChar((char) historyMetadata.length)
                .put(historyMetadata)
                .put(details.toByteArray())
                .array();
        args.addAll(List.of(encodeArg(leaseToken), positions, dispositions, metadataAndDetails, encodeKeys(keys)));
    }

    /** One argument for each key would cost Redisson and Redis several allocations per message. */
    private static byte[] encodeKeys(List<byte[]> keys) {
        int totalBytes = 0;
        for (byte[] key : keys) {
            totalBytes += Character.BYTES + key.length;
        }
        ByteBuffer out = ByteBuffer.allocate(totalBytes);
        for (byte[] key : keys) {
            out.putChar((char) key.length).put(key);
        }
        return out.array();
    }

    private static byte[] encodeDetails(Settlement settlement) {
        Disposition disposition = settlement.disposition();
        byte[] recordHead =
                disposition.retainsMessage() || disposition == Disposition.DEAD || settlement.failure() != null
                        ? RecordCodec.encodeAttemptsHead(settlement.attemptHistory())
                        : EMPTY_BYTES;
        Settlement.NextOccurrence nextOccurrence = settlement.nextOccurrence();
        byte[] recurrenceState = nextOccurrence == null ? EMPTY_BYTES : nextOccurrence.recurrenceState();
        byte[] failureMetadata = HistoryCodec.encodeFailureMetadata(settlement);
        return ByteBuffer.allocate(failureMetadata.length
                        + 4 * Double.BYTES
                        + Integer.BYTES
                        + 3
                        + recordHead.length
                        + recurrenceState.length)
                .put(LuaScript.toCode(settlement.dueTime().kind()))
                .putDouble((double) settlement.dueTime().millis())
                .putDouble((double) settlement.claim().dueMillis())
                .putDouble((double) settlement.claim().scheduledForMillis())
                .put(failureMetadata.length > 0 ? FAILED_OCCURRENCE : encodeFlag(settlement.failure() != null))
                .putInt(recordHead.length)
                .put(recordHead)
                .putDouble(nextOccurrence == null ? 0 : (double) nextOccurrence.dueMillis())
                .put((byte) recurrenceState.length)
                .put(recurrenceState)
                .put(failureMetadata)
                .array();
    }

    private static byte encodeFlag(boolean value) {
        return (byte) (value ? 1 : 0);
    }

    public SettleAndClaimResult decodeResult(Object result) {
        ArrayReply reply = ArrayReply.of(result);
        List<ClaimedMessage> claimedMessages = new ArrayList<>(reply.getArray(5).size());
        List<String> missingIds = new ArrayList<>();
        decodeLease(newLeaseToken, reply.getBytes(4), reply.getArray(5), claimedMessages, missingIds);
        for (int i = 0; reply.size() > 6 && i < reply.getArray(6).size(); i++) {
            ArrayReply lease = reply.getArray(6).getArray(i);
            decodeLease(lease.getString(0), lease.getBytes(1), lease.getArray(2), claimedMessages, missingIds);
        }
        return new SettleAndClaimResult(
                decodeSettlementResults(reply.getBytes(3)),
                claimedMessages,
                missingIds,
                (int) reply.getLong(2),
                reply.getLong(0),
                reply.getLong(1),
                reply.size() > 7 ? (int) reply.getLong(7) : 0);
    }

    private static void decodeLease(
            String leaseToken,
            byte[] packedEntries,
            ArrayReply records,
            List<ClaimedMessage> claimedMessages,
            List<String> missingIds) {
        ArrayReply entries = ArrayReply.of(MessagePackDecoder.decodeStrings(packedEntries, 2 * records.size()));
        for (int i = 0; i < records.size(); i++) {
            MessageKey key = MessageKey.fromBytes(entries.getBytes(2 * i));
            if (records.isNil(i)) {
                missingIds.add(key.id());
            } else {
                DecodedRecord record = RecordCodec.decode(records.getBytes(i));
                long dueMillis = entries.getScore(2 * i + 1);
                claimedMessages.add(new ClaimedMessage(
                        leaseToken,
                        i + 1,
                        key,
                        dueMillis,
                        record.getScheduledForMillis(dueMillis),
                        record.attemptHistory(),
                        record.body()));
            }
        }
    }

    private List<SettlementResult> decodeSettlementResults(byte[] codes) {
        SettlementResult[] results = new SettlementResult[settlements.size()];
        int codeIndex = 0;
        for (List<Integer> indexes : indexesByLease.values()) {
            for (int index : indexes) {
                results[index] = LuaScript.fromCode(SETTLEMENT_RESULTS, codes[codeIndex++]);
            }
        }
        return Arrays.asList(results);
    }
}
