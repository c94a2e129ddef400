package io.delayqueue.internal.redis.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.delayqueue.internal.store.StoreException.Kind;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RScript;
import org.redisson.client.codec.StringCodec;

class RedisExceptionTranslatorTest {
    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private static Throwable catchScriptError(String script) {
        return catchThrowable(() -> REDIS.getClient()
                .getScript(StringCodec.INSTANCE)
                .eval(RScript.Mode.READ_WRITE, script, RScript.ReturnType.VALUE, List.of("key")));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ERR redis temporary failure",
                "ERR Connection timed out",
                "ERR max number of clients reached",
                "no upstream host",
                "ERR WAIT cannot be used with replica instances",
                "ERR Script attempted to access a non local key in a cluster node"
            })
    void transientProxyOrServerErrorIsRetried(String reply) {
        Throwable error = catchScriptError("return {err = '" + reply + "'}");
        AtomicInteger attemptCount = new AtomicInteger();
        int result = Retrier.retryAndWait(() -> attemptCount.incrementAndGet() == 1
                ? CompletableFuture.<Integer>failedFuture(RedisExceptionTranslator.translate(error))
                : CompletableFuture.completedFuture(attemptCount.get()));
        assertThat(result).isEqualTo(2);
        assertThat(RedisExceptionTranslator.translate(error).mayHaveExecuted()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "return nil + 1",
                "redis.call('SET', KEYS[1], 'text') redis.call('INCR', KEYS[1])",
                "redis.call('SET', KEYS[1], 'text') redis.call('HLEN', KEYS[1])",
                "redis.call('NONSENSE')"
            })
    void scriptErrorIsPermanent(String script) {
        assertThat(RedisExceptionTranslator.translate(catchScriptError(script)).getKind())
                .isEqualTo(Kind.PERMANENT);
    }
}
