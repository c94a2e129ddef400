package com.example.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.delayqueue.testbed.RedisServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.aot.AotDetector;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigUtils;

/** Runs on the JVM from the code that AOT processing has generated. */
class AotTest {
    @Test
    void generatedApplicationHandlesMessageAndRegistersHints() throws Exception {
        assumeTrue(Variant.has("aot"));
        SpringApplication application = new SpringApplication(ShopApplication.class);
        application.setMainApplicationClass(ShopApplication.class);
        System.setProperty(AotDetector.AOT_ENABLED, "true");
        try (RedisServer redis = RedisServer.start();
                ConfigurableApplicationContext shop =
                        application.run("--spring.data.redis.url=" + redis.getAddress(), "--server.port=0")) {
            assertThat(shop.containsBean(AnnotationConfigUtils.CONFIGURATION_ANNOTATION_PROCESSOR_BEAN_NAME))
                    .isFalse();
            assertThat(OnRedisTest.roundTrip(shop).order().number()).isEqualTo(42);
            Refunds.Card card = new Refunds.Card("4111");
            assertThat(shop.getBean(Refunds.class).roundTrip(card)).isEqualTo(card);
            if (Variant.has("actuator") && Variant.has("web")) {
                assertThat(OnRedisTest.get(shop, "/actuator/health/delayqueue")).contains("\"status\":\"UP\"");
            }
        } finally {
            System.clearProperty(AotDetector.AOT_ENABLED);
        }

        StringBuilder hints = new StringBuilder();
        try (Stream<Path> files = Files.list(Path.of("target/classes/META-INF/native-image/com.example/spring-app"))) {
            for (Path file : files.toList()) {
                hints.append(Files.readString(file));
            }
        }
        assertThat(hints).contains(".lua", "dashboard", "Refunds$Card", "OrderTimeouts$Order");
    }
}
