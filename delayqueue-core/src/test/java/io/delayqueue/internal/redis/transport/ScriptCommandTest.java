package io.delayqueue.internal.redis.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.testbed.RedisServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ScriptCommandTest {

    private static final String ECHO_SOURCE = "return {KEYS, ARGV}";

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @Test
    void keysAndBinaryArgumentsOfEachLengthArriveIntactWithEvalAndEvalsha() {
        String sha = String.valueOf(redis.executeCommand("SCRIPT", "LOAD", ECHO_SOURCE));
        redis.executeCommand("SCRIPT", "FLUSH");
        LuaScript script = new LuaScript("queue/echo", ECHO_SOURCE, sha, List.of());
        List<String> keys = List.of("", "clé:订单\r\n", "k".repeat(100));
        List<byte[]> args = new ArrayList<>(List.of(new byte[0]));
        Random random = new Random(1);
        for (int powerOfTen = 10; powerOfTen <= 1_000_000; powerOfTen *= 10) {
            for (int length : List.of(powerOfTen - 1, powerOfTen)) {
                byte[] arg = new byte[length];
                random.nextBytes(arg);
                args.add(arg);
            }
        }

        try (ScriptRunner runner = new ScriptRunner(redis.getClient(), "p", ReplicaWait.NONE)) {
            for (int callCount = 0; callCount < 2; callCount++) {
                List<?> reply =
                        (List<?>) runner.run(script, "k", keys, args.toArray()).join();

                assertThat(((List<?>) reply.get(0)).stream().map(key -> new String((byte[]) key, UTF_8)))
                        .containsExactlyElementsOf(keys);
                assertThat(((List<?>) reply.get(1)).toArray()).isEqualTo(args.toArray());
            }
        }
    }
}
