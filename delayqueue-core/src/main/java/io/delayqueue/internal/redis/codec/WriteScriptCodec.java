package io.delayqueue.internal.redis.codec;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.WriteCommand;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the arguments and decodes the reply of {@code queue/write-messages.lua} and
 * {@code queue/add-dead-letters.lua}. The scripts' headers give the argument layout.
 */
public final class WriteScriptCodec {

    /** Types of the optional trailer after a command's fixed 12-byte header. Type 0 means no trailer. */
    static final int TRANSACTION_TRAILER = 1;

    static final int DEADLINE_TRAILER = 2;

    private static final Outcome[] OUTCOMES = Outcome.values();

    private WriteScriptCodec() {}

    public static List<byte[]> encodeArgs(List<WriteCommand> commands) {
        int headerBytes = 4;
        boolean anyDependsOnMessage = false;
        boolean anyTransaction = false;
        for (WriteCommand command : commands) {
            WriteCommand.TransactionRef transactionRef = command.transactionRef();
            anyDependsOnMessage |= dependsOnMessage(command);
            anyTransaction |= transactionRef != null;
            headerBytes += transactionRef == null
                    ? 12
                    : 21 + transactionRef.transactionId().length();
            headerBytes += getTrailerType(command) == DEADLINE_TRAILER ? Double.BYTES : 0;
        }
        ByteBuffer commandHeaders = ByteBuffer.allocate(headerBytes)
                .putShort((short) commands.size())
                .put((byte) (anyDependsOnMessage ? 1 : 0))
                .put((byte) (anyTransaction ? 1 : 0));
        List<byte[]> args = new ArrayList<>(1 + 2 * commands.size());
        args.add(commandHeaders.array());
        for (WriteCommand command : commands) {
            args.add(encodeArg(command.id()));
        }
        for (WriteCommand command : commands) {
            MessageBody body = command.kind().isSchedule() ? command.body() : null;
            WriteCommand.TransactionRef transactionRef = command.transactionRef();
            commandHeaders
                    .put(StoredFormat.toCode(command.kind()))
                    .put((byte) (body == null ? 0 : 1))
                    .put((byte) getTrailerType(command))
                    .put(LuaScript.toCode(command.dueTime().kind()))
                    .putDouble((double) command.dueTime().millis());
            if (body != null) {
                args.add(RecordCodec.encode(body));
            }
            if (transactionRef != null) {
                commandHeaders
                        .put((byte) transactionRef.transactionId().length())
                        .put(encodeArg(transactionRef.transactionId()))
                        .putDouble((double) transactionRef.timeout().toMillis());
            } else if (getTrailerType(command) == DEADLINE_TRAILER) {
                commandHeaders.putDouble((double) command.deadlineMillis());
            }
        }
        return args;
    }

    /** False for a hold that is stored regardless of its id's message. */
    private static boolean dependsOnMessage(WriteCommand command) {
        return switch (command.kind()) {
            case RENEW -> false;
            case SCHEDULE, CANCEL, CANCEL_PRIMARY -> command.transactionRef() == null;
            default -> true;
        };
    }

    private static int getTrailerType(WriteCommand command) {
        if (command.transactionRef() != null) {
            return TRANSACTION_TRAILER;
        }
        return command.deadlineMillis() == WriteCommand.NO_DEADLINE ? 0 : DEADLINE_TRAILER;
    }

    public static List<byte[]> encodeDeadLetterArgs(List<WriteCommand> commands) {
        List<byte[]> args = new ArrayList<>();
        for (WriteCommand command : commands) {
            args.add(encodeArg(command.id()));
            args.add(RecordCodec.encode(Objects.requireNonNull(command.body())));
            args.add(encodeArg(Objects.requireNonNull(command.error())));
        }
        return args;
    }

    public static List<@Nullable Outcome> decodeOutcomes(Object reply) {
        byte[] codes = (byte[]) reply;
        List<@Nullable Outcome> outcomes = new ArrayList<>(codes.length);
        for (byte code : codes) {
            outcomes.add(code == 0 ? null : LuaScript.fromCode(OUTCOMES, code));
        }
        return outcomes;
    }
}
