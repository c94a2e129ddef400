package com.example.shop;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.springframework.boot.SpringBootVersion;
import org.springframework.util.ClassUtils;

class ClasspathTest {
    private static boolean present(String name) {
        return ClassUtils.isPresent(name, null);
    }

    @Test
    void containsRequestedVersions() {
        assertThat(SpringBootVersion.getVersion()).isEqualTo(System.getProperty("shop.boot", "4.2.0"));
        assertThat(Redisson.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .getPath())
                .endsWith("redisson-" + System.getProperty("redisson.version", "4.8.0") + ".jar");
    }

    @Test
    void containsOnlyDeclaredOptionalDependencies() {
        assertThat(present("lombok.Getter")).isFalse();
        assertThat(present("org.springframework.web.context.WebApplicationContext"))
                .isEqualTo(Variant.has("web"));
        assertThat(present("org.springframework.boot.actuate.endpoint.annotation.Endpoint"))
                .isEqualTo(Variant.has("actuator"));
        assertThat(present("io.micrometer.core.instrument.MeterRegistry")).isEqualTo(Variant.has("actuator"));
        assertThat(present("org.redisson.spring.starter.RedissonProperties"))
                .isEqualTo(Variant.has("redisson-starter"));
        assertThat(present("org.springframework.data.redis.core.RedisTemplate"))
                .isEqualTo(Variant.has("redisson-starter") || Variant.has("lettuce"));
        assertThat(present("javax.cache.Caching") && !Variant.has("redisson-starter"))
                .isFalse();
    }
}
