package io.delayqueue.sample.webhook;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.ScheduleResult;
import lombok.RequiredArgsConstructor;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
final class WebhookController {

    private final DelayQueueService delayQueue;

    /** Groups by {@code tenant}. Groups are served round-robin, so one tenant's backlog does not delay the others. */
    @PostMapping("/webhooks")
    ScheduleResult scheduleWebhook(@RequestParam String event, @RequestParam(defaultValue = "shop") String tenant) {
        return delayQueue.schedule(
                "webhook", DelayedMessage.of(new Webhook(event)).group(tenant));
    }
}
