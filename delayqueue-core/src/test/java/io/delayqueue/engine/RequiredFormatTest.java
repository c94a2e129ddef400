package io.delayqueue.engine;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that each way to store a message upgrades its partition to format 3 exactly if 0.2.0 would misread it. */
class RequiredFormatTest extends AbstractRedisTest {

    static Stream<DelayedMessage> listFormat3Messages() {
        return Stream.of(
                DelayedMessage.of("x").retryDelays(List.of()),
                DelayedMessage.of("x").timeout(HOUR),
                DelayedMessage.of("x").repeat(Repeat.fixedDelay(HOUR)),
                DelayedMessage.of("x").repeat(Repeat.quartzCron("0 0 0 * * ? 2100", UTC)),
                DelayedMessage.of("x").repeat(Repeat.quartzCron("0 0 0 L-1W * ?", UTC)));
    }

    @ParameterizedTest
    @MethodSource("listFormat3Messages")
    void scheduleHoldAndMoveUpgradeFormat(DelayedMessage message) {
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient()));
        DelayedMessage format2Message = DelayedMessage.of("x").repeat(Repeat.quartzCron("0 0 22-2 ? * 2-6 *", UTC));
        for (String queueCode : new String[] {"scheduled", "held"}) {
            engine.service().schedule(queueCode, format2Message);
            assertThat(readFormat(queueCode)).isEqualTo("2");
        }
        engine.service().schedule("moved", "x", HOUR);

        engine.service().schedule("scheduled", message.after(HOUR));
        engine.service().schedule("new", message.after(HOUR));
        DelayQueueTransaction transaction = engine.transaction(HOUR);
        transaction.schedule("held", message.after(HOUR));
        transaction.hold();
        new StoreAdmin(new RedisStore(redis.getClient()).admin()).move("new", "moved");

        assertThat(Stream.of("scheduled", "new", "held", "moved").map(this::readFormat))
                .containsOnly("3");
        transaction.discard();
    }

    private String readFormat(String queueCode) {
        return String.valueOf(redis.executeCommand("HGET", "delayqueue:{" + queueCode + "}:meta", "format"));
    }
}
