package io.delayqueue.internal.spring.client;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.redisson.client.NettyHook;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommands;

/**
 * Lets a connection with a password use a server that requires none, as Lettuce does. {@code AUTH default <password>}
 * would have the same effect, but proxies and Redis-compatible servers reject that form.
 */
final class OptionalPasswordHook implements NettyHook {

    private static final Pattern NO_PASSWORD_ERROR_PATTERN = Pattern.compile(
            "^ERR (AUTH <password> called without any password|Client sent AUTH, but no password is set)");

    @Override
    public void afterBoostrapInitialization(Bootstrap bootstrap) {}

    @Override
    public void afterChannelInitialization(Channel channel) {
        channel.pipeline().addLast(new AuthCommandHandler());
    }

    /** Removes itself after a connection's first command, which is {@code AUTH} if there is a password. */
    private static final class AuthCommandHandler extends ChannelOutboundHandlerAdapter {

        @Override
        public void write(ChannelHandlerContext context, Object message, ChannelPromise writePromise) {
            if (!(message instanceof CommandData<?, ?> command)) {
                context.write(message, writePromise);
                return;
            }
            // Removed before the write, because a pub/sub connection passes each command through the pipeline twice.
            context.pipeline().remove(this);
            boolean isAuth = command.getCommand().getName().equals(RedisCommands.AUTH.getName());
            context.write(isAuth ? ignoreNoPasswordError(command) : command, writePromise);
        }

        private static <T, R> CommandData<T, R> ignoreNoPasswordError(CommandData<T, R> command) {
            CompletableFuture<R> reply = new CompletableFuture<>();
            reply.whenComplete((result, error) -> {
                if (error == null
                        || NO_PASSWORD_ERROR_PATTERN
                                .matcher(String.valueOf(error.getMessage()))
                                .find()) {
                    command.getPromise().complete(result);
                } else {
                    command.getPromise().completeExceptionally(error);
                }
            });
            return new CommandData<>(reply, command.getCodec(), command.getCommand(), command.getParams());
        }
    }
}
