package com.example.library;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import com.jayway.jsonpath.JsonPath;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.cache.CacheManager;
import org.springframework.data.redis.connection.DataType;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.SessionCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.http.HttpHeaders;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class LibraryTest extends TestRedis {
    static final boolean JCACHE = System.getProperty("app.profiles", "").contains("jcache");

    @Value("${local.server.port}")
    int port;

    @Autowired
    Books books;

    @Autowired
    StringRedisTemplate redis;

    private HttpResponse<String> get(String path, String password) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .header("Authorization", "Basic " + HttpHeaders.encodeBasicAuth("reader", password, null))
                .build();
        return HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    }

    @Test
    void returnsSnakeCaseJsonOnlyToAuthenticatedUser() throws Exception {
        books.save(new Book("1", "Emma"));
        assertThat(get("/books/1/loan", "reader").body())
                .isEqualTo("{\"book_title\":\"Emma\",\"due_on\":\"2030-03-01\"}");
        assertThat(get("/books/1/loan", "guess").statusCode()).isEqualTo(401);
    }

    @Test
    void titlesAreCached(@Autowired Catalogue catalogue, @Autowired CacheManager caches) {
        books.save(new Book("2", "Ulysses"));
        catalogue.title("2");
        books.deleteById("2");
        // Spring Data Redis 4 may write to the cache after the call has returned.
        await().until(() -> caches.getCache("titles").get("2") != null);
        assertThat(catalogue.title("2")).isEqualTo("Ulysses");
        assertThat(caches.getClass().getSimpleName()).isEqualTo(JCACHE ? "JCacheCacheManager" : "RedisCacheManager");
    }

    @Test
    void failedTransactionSavesNothing(@Autowired TransactionTemplate transactions) {
        assertThatIllegalStateException()
                .isThrownBy(() -> transactions.executeWithoutResult(transaction -> {
                    books.saveAndFlush(new Book("3", "Dracula"));
                    throw new IllegalStateException();
                }));
        assertThat(books.existsById("3")).isFalse();
    }

    @Test
    void watchConflictReturnsNoResults() {
        assertThat(redis.getConnectionFactory()).isInstanceOf(LettuceConnectionFactory.class);
        List<Object> results = redis.execute(new SessionCallback<List<Object>>() {
            @Override
            public <K, V> List<Object> execute(RedisOperations<K, V> session) {
                redis.watch("copies");
                redis.opsForValue().set("copies", "1");
                redis.multi();
                redis.opsForValue().increment("copies");
                return redis.exec();
            }
        });
        assertThat(results).isEmpty();
    }

    @Test
    void scanFiltersByType() {
        redis.opsForValue().set("shelf:name", "A");
        redis.opsForList().rightPush("shelf:books", "1");
        try (var keys = redis.scan(
                ScanOptions.scanOptions().match("shelf:*").type(DataType.LIST).build())) {
            assertThat(keys.stream()).containsExactly("shelf:books");
        }
    }

    @Test
    void databaseAndRedisAreHealthy() throws Exception {
        Map<String, Map<String, String>> components =
                JsonPath.read(get("/actuator/health", "reader").body(), "$.components");
        assertThat(components.get("db")).containsEntry("status", "UP");
        assertThat(components.get("redis")).containsEntry("status", "UP");
    }
}
