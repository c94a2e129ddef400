package io.delayqueue.sample.feeds;

import io.delayqueue.feed.RedisDelayQueueUtil;
import io.delayqueue.feed.RedissonMigration;
import io.delayqueue.sample.feeds.FeedHandlerConfiguration.Note;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import lombok.RequiredArgsConstructor;
import org.redisson.api.RDelayedQueue;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/**
 * Produces messages for the {@link RedisDelayQueueUtil} and {@link RDelayedQueue} feeds. For the list, sorted-set and
 * key-expiry feeds, write to Redis with redis-cli, as docs/feeds.md shows.
 */
@RestController
@RequestMapping("/feeds")
@RequiredArgsConstructor
final class FeedController {

    // ObjectProvider, because these beans do not exist in tests that replace Redis with DelayQueueTester.
    private final ObjectProvider<RedisDelayQueueUtil> delayQueueUtil;
    private final ObjectProvider<RedissonMigration> migration;
    private final ObjectProvider<RedissonClient> redisson;
    private final ReceivedMessageLog receivedMessages;

    @PostMapping("/coupons")
    void addCoupon(@RequestParam String text, @RequestParam(defaultValue = "2s") Duration delay) {
        delayQueueUtil.getObject().addDelayQueue(new Note(text), delay.toMillis(), TimeUnit.MILLISECONDS, "coupon");
    }

    @DeleteMapping("/coupons")
    boolean removeCoupon(@RequestParam String text) {
        return delayQueueUtil.getObject().removeDelayQueue(new Note(text), "coupon");
    }

    /** Simulates an existing producer that uses only Redisson's API. */
    @PostMapping("/invoices")
    @SuppressWarnings("deprecation")
    void offerInvoice(@RequestParam String text, @RequestParam(defaultValue = "2s") Duration delay) {
        RedissonClient client = redisson.getObject();
        RDelayedQueue<Object> queue = client.getDelayedQueue(client.getBlockingDeque("invoice"));
        try {
            queue.offer(new HashMap<>(Map.of("text", text)), delay.toMillis(), TimeUnit.MILLISECONDS);
        } finally {
            queue.destroy();
        }
    }

    @PostMapping("/invoices/migrate")
    RedissonMigration.Result migrateInvoices() {
        return migration.getObject().migrate("invoice");
    }

    @GetMapping
    List<ReceivedMessageLog.ReceivedMessage> getReceivedMessages() {
        return receivedMessages.getMessages();
    }
}
