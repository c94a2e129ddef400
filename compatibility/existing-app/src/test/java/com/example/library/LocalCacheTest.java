package com.example.library;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.cache.CacheManager;

/** Without Spring Data Redis, under its names on Boot 3.5 and 4, the cache is Caffeine's. */
@SpringBootTest(
        properties = {
            "spring.autoconfigure.exclude[0]=org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration",
            "spring.autoconfigure.exclude[1]=org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration"
        })
class LocalCacheTest extends TestRedis {
    @Test
    void titlesAreCached(@Autowired Books books, @Autowired Catalogue catalogue, @Autowired CacheManager caches) {
        books.save(new Book("4", "Beloved"));
        catalogue.title("4");
        books.deleteById("4");
        assertThat(catalogue.title("4")).isEqualTo("Beloved");
        assertThat(caches.getClass().getSimpleName())
                .isEqualTo(LibraryTest.JCACHE ? "JCacheCacheManager" : "CaffeineCacheManager");
    }

    @Test
    void noJCacheSystemPropertyIsSet() {
        assertThat(System.getProperties().stringPropertyNames()).noneMatch(name -> name.startsWith("javax.cache"));
    }
}
