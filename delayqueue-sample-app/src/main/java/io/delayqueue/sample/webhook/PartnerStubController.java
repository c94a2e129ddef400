package io.delayqueue.sample.webhook;

import java.time.Clock;
import java.util.LinkedHashMap;
import java.util.Map;
import lombok.RequiredArgsConstructor;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/**
 * Simulates the partner's webhook endpoint. Responds with 429 above {@link #MAX_REQUESTS_PER_SECOND}, with 503 to the
 * event "broken", and with 410 to the event "unwanted".
 */
@RestController
@RequiredArgsConstructor
final class PartnerStubController {

    private static final int MAX_REQUESTS_PER_SECOND = 5;
    private static final int MAX_INBOX_SIZE = 100;

    private final Clock clock;
    private final Map<String, Webhook> inbox = new LinkedHashMap<>();
    private long windowEpochSecond;
    private int windowRequestCount;

    @PostMapping("/partner/inbox")
    synchronized ResponseEntity<Void> receiveWebhook(
            @RequestHeader("Idempotency-Key") String idempotencyKey, @RequestBody Webhook webhook) {
        if (countRequestAndCheckLimitExceeded()) {
            return ResponseEntity.status(HttpStatus.TOO_MANY_REQUESTS)
                    .header(HttpHeaders.RETRY_AFTER, "1")
                    .build();
        }
        if ("broken".equals(webhook.event())) {
            return ResponseEntity.status(HttpStatus.SERVICE_UNAVAILABLE).build();
        }
        if ("unwanted".equals(webhook.event())) {
            return ResponseEntity.status(HttpStatus.GONE).build();
        }
        inbox.putIfAbsent(idempotencyKey, webhook);
        if (inbox.size() > MAX_INBOX_SIZE) {
            inbox.remove(inbox.keySet().iterator().next());
        }
        return ResponseEntity.noContent().build();
    }

    /** Returns the last {@link #MAX_INBOX_SIZE} accepted webhooks, by idempotency key. */
    @GetMapping("/partner/inbox")
    synchronized Map<String, Webhook> getInbox() {
        return new LinkedHashMap<>(inbox);
    }

    private boolean countRequestAndCheckLimitExceeded() {
        long nowEpochSecond = clock.instant().getEpochSecond();
        windowRequestCount = nowEpochSecond == windowEpochSecond ? windowRequestCount + 1 : 1;
        windowEpochSecond = nowEpochSecond;
        return windowRequestCount > MAX_REQUESTS_PER_SECOND;
    }
}
