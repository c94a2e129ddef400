package io.delayqueue.sample;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** Tests recurring schedules, expiry and debounce on virtual time, without Redis. */
class VirtualTimeScenarioTest extends AbstractVirtualTimeTest {

    @Test
    void nightlyReportRuns365TimesPerYear() {
        assertThat(tester.advance(Duration.ofDays(365))).isEqualTo(365);

        assertThat(http.get("/reports").getField("$.length()")).isEqualTo("365");
    }

    @Test
    void subscriptionRenewsMonthlyUntilCancelled() {
        tester.advanceTo(Instant.parse("2030-01-31T08:00:00Z"));
        http.post("/subscriptions/ada?zone=Europe/Berlin");
        tester.advance(Duration.ofDays(10));
        http.post("/subscriptions/ada?zone=Europe/Berlin");

        tester.advanceTo(Instant.parse("2030-04-15T00:00:00Z"));
        http.post("/subscriptions/ada/cancel");
        tester.advance(Duration.ofDays(90));

        assertThat(http.get("/subscriptions/ada/invoices").body())
                .isEqualTo("[\"2030-01-31T08:00:00Z\",\"2030-02-28T08:00:00Z\",\"2030-03-31T07:00:00Z\"]");
    }

    @Test
    void pushExpiresWhilePhoneIsOffline() {
        http.post("/phone?online=false");
        String expiredPushId = http.post("/pushes?text=taxi").getField("id");
        tester.advance(Duration.ofMinutes(4));
        String sentPushId = http.post("/pushes?text=pizza").getField("id");
        tester.advance(Duration.ofMinutes(2));

        http.post("/phone?online=true");
        tester.advance(Duration.ofMinutes(1));

        assertThat(http.get("/pushes/" + expiredPushId).body()).isEqualTo("EXPIRED");
        assertThat(http.get("/pushes/" + sentPushId).body()).isEqualTo("SENT");
    }

    @Test
    void continuouslyEditedDocumentIsIndexedAfterMaxWait() {
        for (int version = 1; version <= 20; version++) {
            http.post("/documents/plan?text=v" + version);
            tester.advance(Duration.ofSeconds(4));
        }
        assertThat(http.get("/index/plan").body()).isEqualTo("{\"text\":\"v15\",\"updates\":1}");

        tester.advance(Duration.ofSeconds(1));
        assertThat(http.get("/index/plan").body()).isEqualTo("{\"text\":\"v20\",\"updates\":2}");
    }
}
