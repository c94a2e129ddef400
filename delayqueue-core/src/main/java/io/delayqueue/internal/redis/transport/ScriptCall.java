package io.delayqueue.internal.redis.transport;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.ScriptCommand.EncodedKeys;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommand;
import org.redisson.client.protocol.RedisCommands;

/** One script call, as the future of its result. It has one request at a time, so its fields need no lock. */
@RequiredArgsConstructor
final class ScriptCall extends CompletableFuture<Object> {

    private static final RedisCommand<Object> EVALSHA = new RedisCommand<>(RedisCommands.EVAL_OBJECT, "EVALSHA");

    /** The request to send next. A step after the first is reached only if the server has not cached the script. */
    enum Step {
        EVALSHA,
        /** Also caches the script. Proxies support it, unlike SCRIPT LOAD. */
        EVAL,
        /** For an ACL that denies EVAL. */
        SCRIPT_LOAD,
        EVALSHA_AFTER_LOAD
    }

    /** A script with its keys. */
    record BoundScript(LuaScript script, String routingKey, EncodedKeys keys) {

        static BoundScript of(LuaScript script, String routingKey, List<String> keys) {
            return new BoundScript(script, routingKey, new EncodedKeys(keys));
        }
    }

    final BoundScript boundScript;
    private final Object[] args;
    Step step = Step.EVALSHA;
    int redirectCount;

    /** Whether the last redirect was ASK, so that ASKING must precede the request. */
    boolean asking;

    int getSizeBytes() {
        int sizeBytes = step == Step.EVALSHA ? 0 : boundScript.script().source().length();
        for (Object arg : args) {
            sizeBytes += ((byte[]) arg).length;
        }
        return sizeBytes;
    }

    /** Returns the command for the current step. Redisson completes {@code reply}. */
    CommandData<?, Object> createCommand(CompletableFuture<Object> reply) {
        String source = boundScript.script().source();
        if (step == Step.SCRIPT_LOAD) {
            return new CommandData<>(reply, ByteArrayCodec.INSTANCE, RedisCommands.SCRIPT_LOAD, new Object[] {source});
        }
        return step == Step.EVAL
                ? new ScriptCommand(reply, RedisCommands.EVAL_OBJECT, source, boundScript.keys(), args)
                : new ScriptCommand(reply, EVALSHA, boundScript.script().sha(), boundScript.keys(), args);
    }
}
