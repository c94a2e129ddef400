package com.example.accounts.added;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import com.example.accounts.WebTest;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.delayqueue.DelayQueueService;
import io.delayqueue.PayloadCodec;
import io.delayqueue.spring.DelayQueueListener;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Import;
import org.springframework.util.ClassUtils;
import org.springframework.web.client.RestTemplate;

@Import(PayloadTest.InvoiceListener.class)
class PayloadTest extends WebTest {
    sealed interface Payment {}

    record Card(String number) implements Payment {}

    record Invoice(
            @JsonProperty("invoice_id") String id,
            Payment payment,
            Instant createdAt,
            LocalDate dueDate,
            Optional<String> note) {}

    static class InvoiceListener {
        final List<Invoice> invoices = new CopyOnWriteArrayList<>();

        @DelayQueueListener("invoices")
        void handleInvoice(Invoice invoice) {
            invoices.add(invoice);
        }
    }

    private static final Invoice INVOICE =
            new Invoice("1", new Card("4111"), Instant.EPOCH, LocalDate.of(2030, 1, 2), Optional.of("paid"));

    @Autowired
    private DelayQueueService queues;

    @Autowired
    private PayloadCodec codec;

    @Autowired
    private InvoiceListener listener;

    @Test
    void handlerReceivesPayload() {
        queues.schedule("invoices", INVOICE, Duration.ZERO);
        await().untilAsserted(() -> assertThat(listener.invoices).containsExactly(INVOICE));
    }

    @Test
    void jsonIsSameWithEitherCodec() {
        boolean hasDatabind = ClassUtils.isPresent("com.fasterxml.jackson.databind.ObjectMapper", null);
        assertThat(codec.getClass().getSimpleName()).isEqualTo(hasDatabind ? "Jackson2Codec" : "BundledJacksonCodec");
        assertThat(codec.write(INVOICE)).asString(UTF_8).isEqualTo("""
                {"invoice_id":"1","payment":{"@type":"Card","number":"4111"},\
                "createdAt":"1970-01-01T00:00:00Z","dueDate":"2030-01-02","note":"paid"}""");
    }

    @Test
    void objectWithOnlyUnknownFieldsIsUnreadable() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> codec.readerFor(Invoice.class).read("{\"order_id\":1}".getBytes(UTF_8)))
                .withMessageContaining("none of the fields of " + Invoice.class.getName());
    }

    @Test
    void endpointReturnsOverview() {
        queues.schedule("invoices", INVOICE, Duration.ofDays(1));
        await().untilAsserted(() -> {
            String json = new RestTemplate().getForObject(baseUrl + "/actuator/delayqueue", String.class);
            JsonObject overview = JsonParser.parseString(json).getAsJsonObject();
            assertThat(Instant.parse(overview.get("at").getAsString())).isAfter(Instant.EPOCH);
            assertThat(overview.get("queues").toString()).contains("\"code\":\"invoices\"");
        });
    }
}
