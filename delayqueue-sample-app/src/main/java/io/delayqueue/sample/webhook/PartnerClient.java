package io.delayqueue.sample.webhook;

import java.time.Duration;
import org.springframework.core.env.Environment;
import org.springframework.http.MediaType;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.stereotype.Component;
import org.springframework.web.client.RestClient;

/** Calls the {@link PartnerStubController} over HTTP, on this application's own port. */
@Component
final class PartnerClient {

    private final Environment environment;
    private final RestClient restClient;

    PartnerClient(Environment environment) {
        SimpleClientHttpRequestFactory requestFactory = new SimpleClientHttpRequestFactory();
        requestFactory.setConnectTimeout(Duration.ofSeconds(5));
        requestFactory.setReadTimeout(Duration.ofSeconds(20));
        this.environment = environment;
        this.restClient = RestClient.builder().requestFactory(requestFactory).build();
    }

    /** Posts the webhook. {@code idempotencyKey} is the same on every retry, so the partner can ignore duplicates. */
    void postWebhook(String idempotencyKey, Webhook webhook) {
        restClient
                .post()
                .uri("http://127.0.0.1:{port}/partner/inbox", environment.getRequiredProperty("local.server.port"))
                .header("Idempotency-Key", idempotencyKey)
                .contentType(MediaType.APPLICATION_JSON)
                .body(webhook)
                .retrieve()
                .toBodilessEntity();
    }
}
