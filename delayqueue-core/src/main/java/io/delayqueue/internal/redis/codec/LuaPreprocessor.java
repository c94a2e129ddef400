package io.delayqueue.internal.redis.codec;

import static io.delayqueue.internal.redis.codec.LuaScript.toCode;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.RunResult;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.WriteCommand;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Converts the text of a Lua script to the source that Redis runs.
 *
 * <ul>
 *   <li>{@code KEY.name} is replaced by {@code KEYS[n]}, so that a script receives only the keys that it uses, in a
 *       form that Cluster proxies accept. The name, with hyphens for underscores, is the suffix of the Redis key.
 *   <li>A symbol such as {@code Outcome.KEPT} is replaced by its numeric value in Java.
 *   <li>Unused functions are removed, and most others are inlined; see {@link LuaFunctionInliner}.
 *   <li>The remaining top-level functions are created on first use; see {@link LuaLazyFunctionRewriter}. If the script has a line
 *       {@code --lazy-functions}, those before it are left unchanged, which is faster for functions that most calls use.
 *   <li>The code before a line {@code --end-of-fast-path} creates no function that it does not call.
 * </ul>
 */
final class LuaPreprocessor {

    private static final Pattern LAZY_FUNCTIONS =
            Pattern.compile("^--(?:lazy-functions|end-of-fast-path)$", Pattern.MULTILINE);
    private static final Pattern COMMENT =
            Pattern.compile("^ *--(?!(?:lazy-functions|end-of-fast-path)$).*", Pattern.MULTILINE);
    private static final Pattern KEY = Pattern.compile("\\bKEY\\.(\\w+)");
    private static final Pattern SYMBOL = Pattern.compile("\\b(Format|RecordType|Flag|Attribute|Limit|History"
            + "|TrailerKind|DispositionFlag|SeriesFlag|OccurrenceStatus"
            + "|CommandKind|DueTimeKind|Outcome|Disposition|SettlementResult|RecoveryOutcome|RunResult)\\.(\\w+)");

    private static final Map<String, Integer> CONSTANTS = Map.ofEntries(
            Map.entry("Format.OLDEST", StoredFormat.OLDEST),
            Map.entry("Format.MESSAGE_OPTIONS", StoredFormat.MESSAGE_OPTIONS),
            Map.entry("Format.NEWEST", StoredFormat.NEWEST),
            Map.entry("RecordType.PLAIN", (int) StoredFormat.PLAIN),
            Map.entry("RecordType.WITH_ATTEMPTS", (int) StoredFormat.WITH_ATTEMPTS),
            Map.entry("RecordType.WITH_OPTIONS", (int) StoredFormat.WITH_OPTIONS),
            Map.entry("Flag.LOST_LEASE", StoredFormat.LOST_LEASE),
            Map.entry("Flag.IN_DOUBT", StoredFormat.IN_DOUBT),
            Map.entry("Flag.BATCH_OF_ONE", StoredFormat.BATCH_OF_ONE),
            Map.entry("Attribute.FIRST_OPTION", RecordAttribute.FIRST_OPTION),
            Map.entry("Attribute.LAST_OPTION", RecordAttribute.getMaxOptionTag()),
            Map.entry("Limit.MAX_BATCH_BYTES", Partition.MAX_BATCH_BYTES),
            Map.entry("Limit.MAX_BATCH_SIZE", Partition.MAX_BATCH_SIZE),
            Map.entry("Limit.MAX_SERIES_DEAD_LETTERS", Partition.MAX_SERIES_DEAD_LETTERS),
            Map.entry("Limit.MAX_TRIMMED_DEAD_LETTERS", Partition.MAX_TRIMMED_DEAD_LETTERS),
            Map.entry("Limit.MAX_CLAIMS_PER_LEASE", ClaimRequest.MAX_LIMIT),
            Map.entry("Limit.MAX_HANDLER_BATCH_BYTES", BatchClaimOptions.MAX_BYTES),
            Map.entry("Limit.INITIAL_BATCH_SKIPS", BatchClaimOptions.INITIAL_SKIPS),
            Map.entry("Limit.BATCH_SKIPS_PER_MESSAGE", BatchClaimOptions.SKIPS_PER_MESSAGE),
            Map.entry("Limit.PERMIT_LOG_SLOTS", BatchClaimOptions.PERMIT_LOG_SLOTS),
            Map.entry("Limit.INITIAL_GROUP_WINDOW", GroupClaimOptions.INITIAL_WINDOW),
            Map.entry("Limit.GROUP_WINDOW_GROWTH_FACTOR", GroupClaimOptions.WINDOW_GROWTH_FACTOR),
            Map.entry("Limit.MAX_UNBLOCKED_PER_REQUEST", GroupClaimOptions.MAX_UNBLOCKED_PER_REQUEST),
            Map.entry("Limit.SAMPLE_INTERVAL_MILLIS", (int) AdminPartition.SAMPLE_INTERVAL.toMillis()),
            Map.entry("Limit.SAMPLE_RETENTION_MILLIS", (int) AdminPartition.SAMPLE_RETENTION.toMillis()),
            Map.entry("Limit.MAX_LOG_WAIT_MILLIS", (int) LoggedHold.MAX_WAIT.toMillis()),
            Map.entry("Limit.LOG_WAIT_STEP_MILLIS", (int) LoggedHold.WAIT_STEP.toMillis()),
            Map.entry("Limit.FINISHED_SERIES_DAYS", (int) SerializedRecurrence.FINISHED_RETENTION.toDays()),
            Map.entry("TrailerKind.TRANSACTION", WriteScriptCodec.TRANSACTION_TRAILER),
            Map.entry("TrailerKind.DEADLINE", WriteScriptCodec.DEADLINE_TRAILER),
            Map.entry("Limit.DEFAULT_HISTORY_BYTES", (int) QueueSettings.DEFAULTS.historySize()),
            Map.entry("Limit.DEFAULT_HISTORY_MILLIS", (int)
                    QueueSettings.DEFAULTS.historyRetention().toMillis()),
            Map.entry("History.METADATA_BYTES", HistoryCodec.METADATA_BYTES),
            Map.entry("DispositionFlag.FORCED", SettleAndClaimCodec.FORCED_FLAG),
            Map.entry("DispositionFlag.HAS_DETAILS", SettleAndClaimCodec.HAS_DETAILS_FLAG));

    private LuaPreprocessor() {}

    /** {@code text} is the result of {@link LuaResources#readWithIncludes}. */
    static LuaScript preprocess(String name, String text) {
        List<String> keyNames = new ArrayList<>();
        String code = resolveKeys(LuaFunctionInliner.inlineFunctions(expandSymbols(text)), keyNames);
        String[] sections = LAZY_FUNCTIONS.split(code, 2);
        String source = (sections.length > 1 ? sections[0] : "")
                + LuaLazyFunctionRewriter.rewriteFunctions(sections[sections.length - 1]);
        try {
            byte[] sha = MessageDigest.getInstance("SHA-1").digest(source.getBytes(UTF_8));
            return new LuaScript(name, source, HexFormat.of().formatHex(sha), List.copyOf(keyNames));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Returns the source before its functions are rewritten, and adds the keys that it uses to {@code keyNames}. */
    static String expandSource(String name, List<String> keyNames) {
        return resolveKeys(expandSymbols(LuaResources.readWithIncludes(name)), keyNames);
    }

    private static String expandSymbols(String text) {
        String code = COMMENT.matcher(text).replaceAll("");
        return LuaConstantInliner.inlineConstants(
                SYMBOL.matcher(code).replaceAll(symbol -> resolveSymbol(symbol.group(1), symbol.group(2))));
    }

    private static String resolveKeys(String code, List<String> keyNames) {
        return KEY.matcher(code).replaceAll(key -> {
            String keyName = key.group(1).replace('_', '-');
            if (!keyNames.contains(keyName)) {
                keyNames.add(keyName);
            }
            return "KEYS[" + (keyNames.indexOf(keyName) + 1) + "]";
        });
    }

    private static String resolveSymbol(String type, String name) {
        Integer constant = CONSTANTS.get(type + "." + name);
        int value = constant != null
                ? constant
                : switch (type) {
                    case "Attribute" -> RecordAttribute.valueOf(name).tag;
                    case "CommandKind" -> StoredFormat.toCode(WriteCommand.Kind.valueOf(name));
                    case "SeriesFlag", "OccurrenceStatus" -> SerializedRecurrence.getStoredCode(name);
                    case "DueTimeKind" -> toCode(DueTime.Kind.valueOf(name));
                    case "Outcome" -> toCode(Outcome.valueOf(name));
                    case "Disposition" -> toCode(Settlement.Disposition.valueOf(name));
                    case "SettlementResult" -> toCode(Settlement.SettlementResult.valueOf(name));
                    case "RunResult" -> HistoryCodec.toCode(RunResult.valueOf(name));
                    case "RecoveryOutcome" -> toCode(RecoveryResult.RecoveryOutcome.valueOf(name));
                    default -> throw new IllegalArgumentException(type + "." + name);
                };
        return Integer.toString(value);
    }
}
