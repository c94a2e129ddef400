package io.delayqueue.internal.spring.actuator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueStore;
import io.delayqueue.DelayedMessage;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.SerializedError;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Verifies that the final failure of a dead-letter callback is shown on its dead letter. */
class DeadLetterCallbackPageTest extends AbstractDashboardTest {

    private static final String QUEUE_CODE = "bookings";

    /** Settles the claims directly, because a consumer would wait for the default retry delays. */
    @BeforeEach
    void createDeadLetterWithFailedCallback() {
        app.getService().schedule(QUEUE_CODE, DelayedMessage.of("tea").id("a"));
        Partition partition = Store.unwrap(app.context.getBean(DelayQueueStore.class))
                .openQueue(QUEUE_CODE, null)
                .join()
                .get(0);
        ClaimedMessage message = settleAndClaim(partition, List.of()).get(0);
        ClaimedMessage callback = settleAndClaim(partition, createFailure(message, Disposition.DEAD, "no seat"))
                .get(0);
        settleAndClaim(partition, createFailure(callback, Disposition.DROPPED, "refund rejected"));
    }

    private static List<Settlement> createFailure(ClaimedMessage claim, Disposition disposition, String error) {
        return List.of(Settlement.of(claim, disposition, DueTime.NOW).withError(SerializedError.of(error)));
    }

    private static List<ClaimedMessage> settleAndClaim(Partition partition, List<Settlement> settlements) {
        ClaimRequest request = ClaimRequest.of(1, Duration.ofMinutes(1)).withDeadLetterCallbacks(true);
        return partition
                .settleAndClaim(IdempotencyToken.forNewClient().next(), settlements, request)
                .join()
                .claims();
    }

    @Test
    void listAndDetailsShowCallbackFailure() {
        openView("queue=bookings&list=dead");
        browser.awaitText(DeadLettersPageTest.ROW_SELECTOR, "Callback failed", "no seat");

        browser.click("a");

        browser.awaitText("#on-dead-error", "refund rejected");
    }

    @Test
    void responseWithoutValuesHasFailureButNotItsError() {
        byte[] json = ResponseSerializer.serialize(app.getAdmin().find(QUEUE_CODE, "a"), false);

        assertThat(new String(json, UTF_8)).contains("\"onDeadFailure\":{}").doesNotContain("refund rejected");
    }
}
