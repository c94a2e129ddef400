package io.delayqueue.test;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.tuple;
import static org.mockito.Mockito.mockingDetails;

import io.delayqueue.ActivitySample;
import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.FinishedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.Overview;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.UnknownQueueException;
import io.delayqueue.test.ShopApplication.Order;
import io.delayqueue.test.ShopApplication.RecordedDelivery;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.test.context.bean.override.mockito.MockitoBean;

@SpringBootTest(
        properties = {
            "delayqueue.queues.orders.partitions=4",
            "delayqueue.queues.orders.history-retention=2h",
            "delayqueue.queues.webhooks.history-retention=0s"
        })
@AutoConfigureDelayQueueTester(startAt = "2030-03-01T09:00:00Z", handledElsewhere = "reports")
class AdminTest {
    private static final Instant START = Instant.parse("2030-03-01T09:00:00Z");

    @Autowired
    DelayQueueTester tester;

    @Autowired
    DelayQueueService service;

    @Autowired
    DelayQueueAdmin admin;

    @Autowired
    ShopApplication shop;

    @BeforeEach
    void resetApplicationState() {
        shop.deliveries.clear();
        shop.handlerAction = delivery -> {};
    }

    private void schedule(String queueCode, String id, Duration delay) {
        service.schedule(
                queueCode, DelayedMessage.of(new Order(42, List.of())).id(id).after(delay));
    }

    private void createDeadLetters(String... ids) {
        shop.handlerAction = delivery -> {
            throw new GiveUpException("no stock");
        };
        for (String id : ids) {
            schedule("orders", id, Duration.ZERO);
        }
        tester.runDue();
        resetApplicationState();
    }

    @Test
    void pausedQueueDeliversAfterResume() {
        admin.pause("orders");
        schedule("orders", "a", ofMinutes(1));
        assertThat(tester.advance(ofHours(1))).isZero();
        assertThat(admin.overview("orders").queues().get(0).counts().paused()).isTrue();
        admin.resume("orders");
        assertThat(tester.runDue()).isOne();
    }

    @Test
    void runNowAndCancelAreRecordedInHistoryOnVirtualTime() {
        schedule("orders", "a", ofHours(5));
        schedule("orders", "b", ofHours(5));
        assertThat(admin.runNow("orders", "a")).isEqualTo(Outcome.RESCHEDULED);
        assertThat(tester.advance(ofHours(1))).isOne();
        assertThat(admin.cancel("orders", "b")).isEqualTo(Outcome.CANCELLED);
        assertThat(admin.history("orders", "a").finished())
                .containsExactly(
                        new FinishedMessage("orders", "a", RunResult.DONE, START, START, 1, Duration.ZERO, null));

        tester.advance(ofMinutes(61));
        assertThat(admin.history("orders", "a").finished()).isEmpty();
        assertThat(admin.history("orders", "b").finished())
                .extracting(FinishedMessage::result, FinishedMessage::finishedAt)
                .containsExactly(tuple(RunResult.CANCELLED, START.plus(ofHours(1))));
        assertThat(admin.history("webhooks", "a").since()).isNull();
    }

    @Test
    void scheduleListAndRunLogFollowVirtualTime() {
        shop.handlerAction = delivery -> {
            if (delivery.scheduledFor().isAfter(START)) {
                throw new GiveUpException("no stock");
            }
        };
        service.schedule(
                "orders",
                DelayedMessage.of(new Order(42, List.of())).id("hourly").repeat(Repeat.every(ofHours(1))));
        schedule("orders", "ordinary", ofHours(5));
        tester.advance(ofHours(1));

        assertThat(admin.listSchedules(null, 10).messages())
                .filteredOn(MessageSummary::queueCode, "orders")
                .extracting(
                        MessageSummary::id,
                        summary -> summary.schedule().lastDuration(),
                        summary -> summary.schedule().lastSuccessAt())
                .containsExactly(tuple("hourly", Duration.ZERO, START));
        assertThat(admin.history("orders", "hourly").finished())
                .extracting(FinishedMessage::result, FinishedMessage::duration, FinishedMessage::error)
                .containsExactly(
                        tuple(RunResult.FAILED, Duration.ZERO, "io.delayqueue.GiveUpException: no stock"),
                        tuple(RunResult.DONE, Duration.ZERO, null));
    }

    @Test
    void deadLettersArePurgedOrReplayedOverSpread() {
        createDeadLetters("a", "b", "c");
        MessageSummary deadLetter = admin.find("orders", "c").get(0);
        assertThat(admin.read("orders", "c", deadLetter.ref()).orElseThrow().error())
                .contains("no stock");
        assertThat(admin.lastHour().stream().mapToLong(ActivitySample::failed).sum())
                .isEqualTo(3);

        admin.purge(admin.selectDead("orders", DeadFilter.ofId("c")));
        admin.replay(admin.selectDead("orders", DeadFilter.ALL), ofMinutes(2));
        tester.advance(ofHours(1));

        assertThat(shop.deliveries)
                .extracting(RecordedDelivery::attempt, RecordedDelivery::deliveredAtMillis)
                .containsExactly(tuple(1, START.toEpochMilli()), tuple(1, START.toEpochMilli() + 60_000));
        assertThat(tester.queue("orders")).isEmpty();
    }

    @Test
    void pagesOfPartitionedQueueListEachMessageOnce() {
        createDeadLetters("a", "b", "c", "d", "e");
        List.of("v", "w", "x", "y", "z").forEach(id -> schedule("orders", id, ofHours(1)));
        assertThat(listIds(cursor -> admin.waiting("orders", cursor, 1))).containsExactly("v", "w", "x", "y", "z");
        assertThat(listIds(cursor -> admin.dead("orders", DeadFilter.ALL, cursor, 1)))
                .containsExactly("e", "d", "c", "b", "a");
    }

    private static List<String> listIds(Function<String, MessagePage> pageReader) {
        List<String> ids = new ArrayList<>();
        String cursor = null;
        do {
            MessagePage page = pageReader.apply(cursor);
            page.messages().forEach(message -> ids.add(message.id()));
            cursor = page.next();
        } while (cursor != null);
        return ids;
    }

    @Test
    void queueWithoutHandlerIsMovedAndRemoved() {
        schedule("ordres", "a", ofHours(1));
        assertThat(admin.remove("ordres")).isFalse();
        admin.move("ordres", "orders");
        assertThat(tester.advance(ofHours(1))).isOne();
        assertThat(admin.remove("ordres")).isTrue();
        assertThatExceptionOfType(UnknownQueueException.class).isThrownBy(() -> admin.pause("ordres"));
    }

    @RepeatedTest(2)
    void eachTestStartsWithoutPausesTotalsHistoryOrQueuesOfEarlierTests() {
        assertThat(admin.overview().queues())
                .allMatch(queue -> !queue.counts().paused() && queue.trouble() == null)
                .extracting(Overview.Queue::code)
                .containsExactlyInAnyOrder("orders", "reports", "webhooks");
        assertThat(admin.history("orders", "a").finished()).isEmpty();
        assertThat(admin.lastHour().stream().mapToLong(ActivitySample::done).sum())
                .isZero();
        schedule("orders", "a", Duration.ZERO);
        schedule("other", "a", ofHours(1));
        tester.runDue();
        admin.pause("orders");
    }

    @Nested
    class WithMockitoBean {
        @MockitoBean
        DelayQueueAdmin adminMock;

        @Test
        void mockReplacesAdminBean(@Autowired ApplicationContext context) {
            assertThat(mockingDetails(context.getBean(DelayQueueAdmin.class)).isMock())
                    .isTrue();
        }
    }
}
