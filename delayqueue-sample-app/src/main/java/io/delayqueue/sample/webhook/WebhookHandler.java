package io.delayqueue.sample.webhook;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import java.time.Duration;
import lombok.RequiredArgsConstructor;
import org.springframework.stereotype.Component;
import org.springframework.web.client.HttpClientErrorException;

@Component
@RequiredArgsConstructor
final class WebhookHandler implements DelayQueueHandler<Webhook> {

    private final PartnerClient partner;

    @Override
    public String queueCode() {
        return "webhook";
    }

    /** Posts the webhook. An uncaught exception, such as a 503 or a timeout, is retried per {@code retry-delays}. */
    @Override
    public void execute(Webhook webhook, Delivery delivery) {
        try {
            partner.postWebhook(delivery.id(), webhook);
        } catch (HttpClientErrorException.TooManyRequests e) {
            throw new PostponeException(parseRetryAfter(e));
        } catch (HttpClientErrorException e) {
            throw new GiveUpException("The partner rejected this webhook", e);
        }
    }

    private static Duration parseRetryAfter(HttpClientErrorException e) {
        String retryAfterHeader =
                e.getResponseHeaders() == null ? null : e.getResponseHeaders().getFirst("Retry-After");
        return Duration.ofSeconds(
                retryAfterHeader != null && retryAfterHeader.matches("[1-9][0-9]{0,4}")
                        ? Long.parseLong(retryAfterHeader)
                        : 5);
    }
}
