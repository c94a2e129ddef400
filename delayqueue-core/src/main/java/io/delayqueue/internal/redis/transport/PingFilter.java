package io.delayqueue.internal.redis.transport;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.util.function.BooleanSupplier;
import lombok.RequiredArgsConstructor;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommands;

/**
 * Completes Redisson's keep-alive PING without sending it, unless the connection is idle. Behind a WAIT or a backlog,
 * its reply can take longer than {@code pingConnectionInterval}, and Redisson would close a healthy connection.
 */
@RequiredArgsConstructor
final class PingFilter extends ChannelOutboundHandlerAdapter {

    private final BooleanSupplier isIdle;

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        if (message instanceof CommandData<?, ?> command
                && command.getCommand() == RedisCommands.PING
                && !isIdle.getAsBoolean()) {
            command.getPromise().complete(null);
            promise.setSuccess();
        } else {
            context.write(message, promise);
        }
    }
}
