package com.example.shop;

import static org.assertj.core.api.Assertions.assertThatException;

import io.delayqueue.testbed.RedisServer;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringApplication;

@EnabledIfSystemProperty(named = "shop.required-redisson", matches = ".+")
class UnsupportedRedissonTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void startupFailureNamesRequiredVersion(boolean ownClient) {
        try (RedisServer redis = RedisServer.start()) {
            assertThatException()
                    .isThrownBy(() -> SpringApplication.run(
                                    ShopApplication.class,
                                    "--spring.data.redis.url=redis://127.0.0.1:" + redis.getPort(),
                                    "--shop.own-client=" + ownClient)
                            .close())
                    .withMessageContainingAll("Redisson", System.getProperty("shop.required-redisson"));
        }
    }
}
