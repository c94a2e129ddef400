package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.AdminScriptCodec;
import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.PageCursor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** The Redis implementation of {@link MovePartition}. Records pass through it without being decoded. */
@RequiredArgsConstructor
final class RedisMovePartition implements MovePartition {

    private static final LuaScript COPY_WAITING = LuaScript.load("admin/copy-waiting-messages");
    private static final LuaScript HOLD_MOVED = LuaScript.load("admin/hold-moved-messages");
    private static final LuaScript REMOVE_COPIED = LuaScript.load("admin/remove-copied-messages");
    private static final LuaScript COMPLETE_MOVE = LuaScript.load("admin/complete-move");

    private final PartitionScriptExecutor scriptExecutor;

    /** A row of the reply of {@code copy-waiting-messages.lua}. */
    private record RedisSnapshot(ArrayReply row) implements MessageSnapshot {

        @Override
        public MessageKey key() {
            return MessageKey.fromBytes(getKeyBytes());
        }

        @Override
        public boolean grouped() {
            return row.getLong(2) == 1;
        }

        @Override
        public boolean movable() {
            return getDigest().length > 0;
        }

        byte[] getKeyBytes() {
            return row.getBytes(0);
        }

        byte[] encodeDueTime() {
            return encodeArg(row.getLong(1));
        }

        byte[] getRecord() {
            return row.getBytes(3);
        }

        byte[] getDigest() {
            return row.getBytes(4);
        }

        byte[] getStackTrace() {
            return row.getBytes(5);
        }
    }

    @Override
    public CompletableFuture<Page<MessageSnapshot>> snapshotWaiting(@Nullable PageCursor afterCursor) {
        return scriptExecutor
                .executeRead(COPY_WAITING, AdminScriptCodec.encodeCursorArgs(afterCursor))
                .thenApply(reply -> AdminScriptCodec.decodePage(ArrayReply.of(reply), RedisSnapshot::new));
    }

    @Override
    public CompletableFuture<Optional<List<MessageSnapshot>>> holdMoved(
            IdempotencyToken token, String moveId, Duration timeout, List<MessageSnapshot> snapshots) {
        List<byte[]> args = encodeArgs(
                List.of(encodeArg(moveId), encodeArg(timeout.toMillis())),
                snapshots,
                snapshot -> List.of(
                        snapshot.getKeyBytes(),
                        snapshot.encodeDueTime(),
                        snapshot.getRecord(),
                        snapshot.getStackTrace()));
        return scriptExecutor
                .executeWrite(HOLD_MOVED, token, args)
                .thenApply(reply -> ((byte[]) reply).length < snapshots.size()
                        ? Optional.empty()
                        : Optional.of(selectFlagged(snapshots, (byte[]) reply)));
    }

    @Override
    public CompletableFuture<List<MessageSnapshot>> removeIfUnchanged(
            IdempotencyToken token, List<MessageSnapshot> snapshots) {
        List<byte[]> args = encodeArgs(
                List.of(),
                snapshots,
                snapshot -> List.of(snapshot.getKeyBytes(), snapshot.encodeDueTime(), snapshot.getDigest()));
        return scriptExecutor
                .executeWrite(REMOVE_COPIED, token, args)
                .thenApply(reply -> selectFlagged(snapshots, (byte[]) reply));
    }

    @Override
    public CompletableFuture<Void> completeMove(
            IdempotencyToken token, String moveId, List<MessageSnapshot> snapshots, Set<MessageKey> removedKeys) {
        List<byte[]> args = encodeArgs(
                List.of(encodeArg(moveId)),
                snapshots,
                snapshot -> List.of(
                        snapshot.getKeyBytes(),
                        encodeArg(removedKeys.contains(snapshot.key()) ? "release" : "discard")));
        return scriptExecutor.executeWrite(COMPLETE_MOVE, token, args).thenAccept(reply -> {});
    }

    private static List<byte[]> encodeArgs(
            List<byte[]> leadingArgs, List<MessageSnapshot> snapshots, Function<RedisSnapshot, List<byte[]>> encoder) {
        List<byte[]> args = new ArrayList<>(leadingArgs);
        snapshots.forEach(snapshot -> args.addAll(encoder.apply((RedisSnapshot) snapshot)));
        return args;
    }

    private static List<MessageSnapshot> selectFlagged(List<MessageSnapshot> snapshots, byte[] flags) {
        return IntStream.range(0, snapshots.size())
                .filter(index -> flags[index] == 1)
                .mapToObj(snapshots::get)
                .toList();
    }
}
