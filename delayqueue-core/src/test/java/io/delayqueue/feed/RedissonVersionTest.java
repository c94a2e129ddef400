package io.delayqueue.feed;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.SharedRedis;
import org.junit.jupiter.api.Test;

class RedissonVersionTest {

    private static String createStore(String redissonVersion) throws Exception {
        return (String) RedissonVersionRunner.invokeWithVersion(
                redissonVersion, "createStore", SharedRedis.getInstance().getAddress());
    }

    @Test
    void storeRejectsOlderVersionAndNamesBothVersions() throws Exception {
        assertThat(createStore("3.21.1")).contains("has Redisson 3.21.1", "needs 3.52.0 or later");
    }

    @Test
    void storeAcceptsMinimumVersion() throws Exception {
        assertThat(createStore("3.52.0")).isEmpty();
    }
}
