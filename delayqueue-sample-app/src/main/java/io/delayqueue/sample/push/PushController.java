package io.delayqueue.sample.push;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.PostponeException;
import io.delayqueue.ScheduleResult;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import lombok.RequiredArgsConstructor;
import org.springframework.context.event.EventListener;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
final class PushController implements DelayQueueHandler<String> {

    private final DelayQueueService delayQueue;
    private final Map<String, String> statusById = new ConcurrentHashMap<>();
    private volatile boolean phoneOnline = true;

    /** Schedules a notification, which is discarded if it is not delivered within {@code expireAfter}. */
    @PostMapping("/pushes")
    ScheduleResult schedulePush(@RequestParam String text, @RequestParam(defaultValue = "5m") Duration expireAfter) {
        return delayQueue.schedule(queueCode(), DelayedMessage.of(text).expireAfter(expireAfter));
    }

    @GetMapping("/pushes/{id}")
    String getStatus(@PathVariable String id) {
        return statusById.getOrDefault(id, "NOT_SENT");
    }

    @PostMapping("/phone")
    void setPhoneOnline(@RequestParam boolean online) {
        phoneOnline = online;
    }

    @Override
    public String queueCode() {
        return "push";
    }

    @Override
    public void execute(String text, Delivery delivery) {
        if (!phoneOnline) {
            throw new PostponeException(Duration.ofSeconds(2));
        }
        statusById.put(delivery.id(), "SENT");
    }

    @EventListener
    void onExpired(DelayQueueEvent.Expired event) {
        if (event.queueCode().equals(queueCode())) {
            statusById.put(event.id(), "EXPIRED");
        }
    }
}
