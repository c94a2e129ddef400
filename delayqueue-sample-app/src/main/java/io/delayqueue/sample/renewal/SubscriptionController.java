package io.delayqueue.sample.renewal;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import java.time.Instant;
import java.time.Period;
import java.time.ZoneId;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import lombok.RequiredArgsConstructor;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
final class SubscriptionController implements DelayQueueHandler<String> {

    private final DelayQueueService delayQueue;
    private final Map<String, Set<Instant>> invoicesByCustomer = new ConcurrentHashMap<>();

    /** Starts a monthly series whose first invoice is due immediately. Subscribing again keeps the day of the month. */
    @PostMapping("/subscriptions/{customer}")
    Outcome subscribe(@PathVariable String customer, @RequestParam(defaultValue = "UTC") ZoneId zone) {
        Repeat monthlyRule = Repeat.every(Period.ofMonths(1), zone).missed(Repeat.Missed.ALL);
        return delayQueue
                .schedule(queueCode(), DelayedMessage.of(customer).id(customer).repeat(monthlyRule))
                .outcome();
    }

    @PostMapping("/subscriptions/{customer}/cancel")
    Outcome cancelSubscription(@PathVariable String customer) {
        return delayQueue.cancel(queueCode(), customer);
    }

    @GetMapping("/subscriptions/{customer}/invoices")
    Set<Instant> getInvoices(@PathVariable String customer) {
        return invoicesByCustomer.getOrDefault(customer, Set.of());
    }

    @Override
    public String queueCode() {
        return "renewal";
    }

    /** Creates an invoice keyed by {@code scheduledFor}, so a redelivered occurrence creates no duplicate. */
    @Override
    public void execute(String customer, Delivery delivery) {
        invoicesByCustomer
                .computeIfAbsent(customer, key -> new ConcurrentSkipListSet<>())
                .add(delivery.scheduledFor());
    }
}
