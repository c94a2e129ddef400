package com.example.tenants;

import static com.example.tenants.TenantContext.callAsTenant;
import static com.example.tenants.TenantContext.runAsTenant;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest
class TenantIsolationTest extends TestRedis {
    @Autowired
    OrderService orders;

    @Test
    void applicationHasOneClient(@Autowired ApplicationContext context) {
        assertThat(context.getBeanNamesForType(RedissonClient.class)).containsExactly("redisson");
    }

    @Test
    void rowsAndCacheEntriesBelongToOneTenant(@Autowired RedissonClient redisson) {
        runAsTenant("acme", () -> orders.createOrder("1"));
        runAsTenant("globex", () -> orders.createOrder("1"));
        runAsTenant("acme", () -> orders.expireOrder("1"));

        assertThat(callAsTenant("acme", () -> orders.findOrderIds("EXPIRED"))).containsExactly("1");
        assertThat(callAsTenant("globex", () -> orders.findOrderIds("EXPIRED"))).isEmpty();
        runAsTenant("acme", () -> assertThat(orders.getStatusCache().get("1")).isEqualTo("EXPIRED"));
        runAsTenant("globex", () -> assertThat(orders.getStatusCache().get("1")).isNull());
        assertThat(redisson.getKeys().countExists("acme:order-status")).isOne();
    }

    @Test
    void lockBelongsToOneTenant() {
        runAsTenant("acme", () -> orders.getOrderLock("2").lock());

        runAsTenant(
                "acme", () -> assertThat(orders.getOrderLock("2").isLocked()).isTrue());
        runAsTenant(
                "globex", () -> assertThat(orders.getOrderLock("2").isLocked()).isFalse());
        runAsTenant("acme", () -> orders.getOrderLock("2").unlock());
    }

    @Test
    void rollbackDiscardsOrder(@Autowired TransactionTemplate transactions) {
        transactions.executeWithoutResult(transaction -> {
            runAsTenant("initech", () -> orders.createOrder("3"));
            transaction.setRollbackOnly();
        });

        assertThat(callAsTenant("initech", () -> orders.findOrderIds("OPEN"))).isEmpty();
    }
}
