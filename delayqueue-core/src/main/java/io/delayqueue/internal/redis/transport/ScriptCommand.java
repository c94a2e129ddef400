package io.delayqueue.internal.redis.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommand;
import org.redisson.config.CommandMapper;

/**
 * An EVAL or EVALSHA that {@link Encoder} writes as RESP. Redisson's encoder would encode each key again for each call,
 * into a buffer that it grows repeatedly. Redisson sees no parameters, so its logs and exceptions contain no payload.
 */
final class ScriptCommand extends CommandData<Object, Object> {

    private static final Object[] NO_PARAMS = {};

    private final byte[] script;
    private final EncodedKeys keys;
    private final Object[] args;

    /** The {@code numkeys} parameter and the keys, as RESP bulk strings. */
    static final class EncodedKeys {
        private final int paramCount;
        private final byte[] bytes;

        EncodedKeys(List<String> keys) {
            paramCount = 1 + keys.size();
            Object[] params = new Object[paramCount];
            params[0] = Integer.toString(keys.size()).getBytes(UTF_8);
            for (int i = 1; i < paramCount; i++) {
                params[i] = keys.get(i - 1).getBytes(UTF_8);
            }
            bytes = new byte[computeEncodedSize(params)];
            putBulkStrings(ByteBuffer.wrap(bytes), params);
        }
    }

    /** Belongs between Redisson's {@code CommandsQueue}, which matches replies to commands, and its encoder. */
    @RequiredArgsConstructor
    static final class Encoder extends ChannelOutboundHandlerAdapter {
        private final CommandMapper commandMapper;

        @Override
        public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
            if (message instanceof ScriptCommand command) {
                try {
                    context.write(encode(context, command), promise);
                } catch (RuntimeException | OutOfMemoryError e) {
                    // The failed write closes the connection, which would be reported in place of the cause.
                    command.tryFailure(e);
                    throw e;
                }
            } else {
                context.write(message, promise);
            }
        }

        private ByteBuf encode(ChannelHandlerContext context, ScriptCommand command) {
            Object[] nameAndScript = {
                commandMapper.map(command.getCommand().getName()).getBytes(UTF_8), command.script
            };
            int elementCount = nameAndScript.length + command.keys.paramCount + command.args.length;
            int sizeBytes = computeHeaderSize(elementCount)
                    + computeEncodedSize(nameAndScript)
                    + command.keys.bytes.length
                    + computeEncodedSize(command.args);
            ByteBuf buffer = context.alloc().ioBuffer(sizeBytes).writerIndex(sizeBytes);
            // A view of the same memory, which lacks the reference count check of each ByteBuf method.
            ByteBuffer out = buffer.nioBuffer(0, sizeBytes);
            putHeader(out, '*', elementCount);
            putBulkStrings(out, nameAndScript);
            putBulkStrings(out.put(command.keys.bytes), command.args);
            return buffer;
        }
    }

    /** {@code script} is the source or the SHA, as {@code command} requires. Each of {@code args} is a byte array. */
    ScriptCommand(
            CompletableFuture<Object> reply,
            RedisCommand<Object> command,
            String script,
            EncodedKeys keys,
            Object[] args) {
        super(reply, ByteArrayCodec.INSTANCE, command, NO_PARAMS);
        this.script = script.getBytes(UTF_8);
        this.keys = keys;
        this.args = args;
    }

    private static int computeEncodedSize(Object[] byteArrays) {
        int sizeBytes = 0;
        for (Object byteArray : byteArrays) {
            int length = ((byte[]) byteArray).length;
            sizeBytes += computeHeaderSize(length) + length + 2;
        }
        return sizeBytes;
    }

    private static int computeHeaderSize(int length) {
        return length < 10 ? 4 : 1 + computeHeaderSize(length / 10);
    }

    private static void putBulkStrings(ByteBuffer out, Object[] byteArrays) {
        for (Object byteArray : byteArrays) {
            byte[] bytes = (byte[]) byteArray;
            putHeader(out, '$', bytes.length);
            putLineEnd(out.put(bytes));
        }
    }

    private static void putHeader(ByteBuffer out, char type, int length) {
        putDigits(out.put((byte) type), length);
        putLineEnd(out);
    }

    private static void putDigits(ByteBuffer out, int value) {
        if (value >= 10) {
            putDigits(out, value / 10);
        }
        out.put((byte) ('0' + value % 10));
    }

    private static void putLineEnd(ByteBuffer out) {
        out.put((byte) '\r').put((byte) '\n');
    }
}
