package com.example.tenants;

import java.util.List;
import org.redisson.api.RLock;
import org.redisson.api.RMap;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.springframework.stereotype.Service;

/** Every method applies to the calling thread's tenant. */
@Service
public class OrderService {
    private final OrderMapper orders;
    private final RedissonClient redisson;

    OrderService(OrderMapper orders, RedissonClient redisson) {
        this.orders = orders;
        this.redisson = redisson;
    }

    public void createOrder(String id) {
        orders.insertOrder(TenantContext.getTenant(), id, "OPEN");
    }

    public void expireOrder(String id) {
        RLock lock = getOrderLock(id);
        lock.lock();
        try {
            orders.updateStatus(TenantContext.getTenant(), id, "EXPIRED");
            getStatusCache().fastPut(id, "EXPIRED");
        } finally {
            lock.unlock();
        }
    }

    public List<String> findOrderIds(String status) {
        return orders.findIds(TenantContext.getTenant(), status);
    }

    public RMap<String, String> getStatusCache() {
        return redisson.getMap("order-status", StringCodec.INSTANCE);
    }

    RLock getOrderLock(String id) {
        return redisson.getLock("order-lock:" + id);
    }
}
