package com.example.tenants.added;

import static com.example.tenants.TenantContext.callAsTenant;
import static com.example.tenants.TenantContext.runAsTenant;
import static com.example.tenants.added.OrderTimeoutHandler.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.example.tenants.OrderService;
import com.example.tenants.TestRedis;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest
class TenantQueueTest extends TestRedis {
    private static final List<String> TENANTS = List.of("north", "east", "south", "west");
    private static final int ORDERS_PER_TENANT = 50;

    @Autowired
    OrderService orders;

    @Autowired
    DelayQueueService service;

    @Autowired
    TransactionTemplate transactions;

    @Test
    void committedMessagesRunUnderTheirTenant(@Autowired RedissonClient redisson) {
        List<CompletableFuture<Void>> producers = TENANTS.stream()
                .map(tenant -> CompletableFuture.runAsync(
                        () -> runAsTenant(tenant, () -> createOrders(tenant)), task -> new Thread(task).start()))
                .toList();
        producers.forEach(CompletableFuture::join);

        for (String tenant : TENANTS) {
            List<String> expectedIds = createOrderIds(tenant);
            await().atMost(Duration.ofSeconds(30))
                    .untilAsserted(() -> runAsTenant(tenant, () -> {
                        assertThat(orders.findOrderIds("EXPIRED")).containsExactlyInAnyOrderElementsOf(expectedIds);
                        // The handler also caches an order that has no row, so a rolled-back message would show here.
                        assertThat(orders.getStatusCache().readAllKeySet())
                                .containsExactlyInAnyOrderElementsOf(expectedIds);
                    }));
            assertThat(redisson.getKeys().getKeysStream()).noneMatch(key -> key.startsWith(tenant + ":delayqueue"));
        }
    }

    @Test
    void commitInsertsRowIntoLogTableCreatedByFlyway(@Autowired JdbcTemplate jdbc) {
        String countQuery = "select count(*) from delayqueue_log";
        int previousRowCount = jdbc.queryForObject(countQuery, Integer.class);

        transactions.executeWithoutResult(transaction -> service.cancel(QUEUE, "absent"));

        assertThat(jdbc.queryForObject(countQuery, Integer.class)).isEqualTo(previousRowCount + 1);
    }

    @Test
    void messageIsVisibleWithAndWithoutTenant() {
        DelayedMessage message = DelayedMessage.of("later").id("later").after(Duration.ofHours(1));
        runAsTenant("north", () -> service.schedule(QUEUE, message));

        assertThat(service.find(QUEUE, "later")).isPresent();
        assertThat(callAsTenant("north", () -> service.reschedule(QUEUE, "later", Duration.ofHours(2))))
                .isEqualTo(Outcome.RESCHEDULED);
        assertThat(service.cancel(QUEUE, "later")).isEqualTo(Outcome.CANCELLED);
    }

    /** Creates half of the orders without a transaction, and half in one that follows a rollback. */
    private void createOrders(String tenant) {
        List<String> ids = createOrderIds(tenant);
        ids.subList(0, ORDERS_PER_TENANT / 2).forEach(this::createOrderWithTimeout);
        for (String id : ids.subList(ORDERS_PER_TENANT / 2, ORDERS_PER_TENANT)) {
            transactions.executeWithoutResult(transaction -> {
                createOrderWithTimeout(id + "-rolled-back");
                transaction.setRollbackOnly();
            });
            transactions.executeWithoutResult(transaction -> createOrderWithTimeout(id));
        }
    }

    private void createOrderWithTimeout(String id) {
        orders.createOrder(id);
        service.schedule(QUEUE, id, Duration.ofMillis(50));
    }

    private static List<String> createOrderIds(String tenant) {
        return IntStream.range(0, ORDERS_PER_TENANT)
                .mapToObj(index -> tenant + "-" + index)
                .toList();
    }
}
