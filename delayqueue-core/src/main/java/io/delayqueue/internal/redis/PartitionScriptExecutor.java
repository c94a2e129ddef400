package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.StoredFormat;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Runs the scripts of one partition. Prepends the common arguments that {@code include/open-partition.lua} expects, and
 * handles its rejections: a stale epoch or a missing partition causes one retry after reopening; others fail the call.
 */
final class PartitionScriptExecutor {

    private static final int COMMON_ARG_COUNT = 5;
    private static final byte[] EMPTY_BYTES = {};

    private final RedisQueueLayout queueLayout;
    private final KeyNamespace namespace;
    private final int partitionCount;
    private final ScriptRunner runner;
    private final byte[] channel;
    private final byte[] hashTag;
    private volatile byte[] epoch;

    private enum AccessMode {
        READ,
        WRITE,
        DURABLE_WRITE
    }

    PartitionScriptExecutor(
            RedisQueueLayout queueLayout,
            KeyNamespace namespace,
            int partitionCount,
            long epoch,
            ScriptRunner runner,
            String channel) {
        this.queueLayout = queueLayout;
        this.namespace = namespace;
        this.partitionCount = partitionCount;
        this.runner = runner;
        this.channel = encodeArg(channel);
        this.hashTag = encodeArg(namespace.getHashTag());
        this.epoch = encodeArg(epoch);
    }

    String getQueueCode() {
        return queueLayout.getQueueCode();
    }

    String getHashTag() {
        return namespace.getHashTag();
    }

    /** Runs a read-only script. Fails if the queue has been deleted. */
    CompletableFuture<Object> executeRead(LuaScript script, List<byte[]> args) {
        return execute(script, createArgs(EMPTY_BYTES, EMPTY_BYTES, args), AccessMode.READ, true);
    }

    /** Runs an idempotent script. */
    CompletableFuture<Object> executeWrite(LuaScript script, List<byte[]> args) {
        return execute(script, createArgs(EMPTY_BYTES, EMPTY_BYTES, args), AccessMode.WRITE, true);
    }

    /** Runs a script that takes effect at most once per {@code token}, and waits for replicas if that is configured. */
    CompletableFuture<Object> executeWrite(LuaScript script, IdempotencyToken token, List<byte[]> args) {
        byte[] sequences = ByteBuffer.allocate(2 * Double.BYTES)
                .putDouble((double) token.sequence())
                .putDouble((double) token.oldestUnacknowledged())
                .array();
        return execute(
                script, createArgs(encodeArg("@" + token.clientId()), sequences, args), AccessMode.DURABLE_WRITE, true);
    }

    private Object[] createArgs(byte[] clientId, byte[] sequence, List<byte[]> scriptArgs) {
        Object[] args = new Object[COMMON_ARG_COUNT + scriptArgs.size()];
        args[1] = channel;
        args[2] = hashTag;
        args[3] = clientId;
        args[4] = sequence;
        for (int i = 0; i < scriptArgs.size(); i++) {
            args[COMMON_ARG_COUNT + i] = scriptArgs.get(i);
        }
        return args;
    }

    private CompletableFuture<Object> execute(
            LuaScript script, Object[] args, AccessMode accessMode, boolean mayReopen) {
        args[0] = epoch;
        CompletableFuture<Object> replyFuture = accessMode == AccessMode.DURABLE_WRITE
                ? runner.runWithReplicaWait(script, namespace, args)
                : runner.run(script, namespace, args);
        return replyFuture.thenCompose(reply -> {
            if (!(reply instanceof String rejection)) {
                return CompletableFuture.completedFuture(reply);
            }
            String[] rejectionParts = rejection.split(" ", 2);
            if (rejectionParts[0].equals("format")) {
                throw StoredFormat.createUnsupportedFormatException(queueLayout.getQueueCode(), rejectionParts[1]);
            }
            if (rejectionParts[0].equals("late")) {
                // args[3] is the field name of the client's idempotency record: "@" and the client id.
                String clientId = decodeArg(args[3]).substring(1);
                long sequence = (long) ByteBuffer.wrap((byte[]) args[4]).getDouble();
                String message =
                        "Request rejected as stale: sequence %s of client %s is below the last applied on queue '%s'."
                                .formatted(sequence, clientId, getQueueCode());
                throw new StoreException(Kind.PERMANENT, true, message, null);
            }
            if (!mayReopen) {
                String message = "Queue '%s' rejected the request again after its partition was reopened: %s."
                        .formatted(getQueueCode(), rejection);
                throw new StoreException(Kind.TRANSIENT, false, message, null);
            }
            long observedEpoch = rejectionParts.length > 1 ? Long.parseLong(rejectionParts[1]) : 0;
            CompletableFuture<Long> epochFuture = accessMode == AccessMode.READ
                    ? queueLayout.reopenIfExists(namespace, partitionCount, observedEpoch)
                    : queueLayout.reopen(namespace, partitionCount, observedEpoch);
            return epochFuture.thenCompose(currentEpoch -> {
                epoch = encodeArg(currentEpoch);
                return execute(script, args, accessMode, false);
            });
        });
    }

    private static String decodeArg(Object arg) {
        return new String((byte[]) arg, StandardCharsets.UTF_8);
    }
}
