package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.AppenderBase;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessageSummary;
import io.delayqueue.PostponeException;
import io.delayqueue.RetryAfterException;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.event.DeliveryFailureLogger;
import io.delayqueue.redis.RedisStore;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Tests retry delays, non-retryable exceptions, the {@code Delivery} of a retry, and the logging of failures. */
class RetryTest extends AbstractRedisTest {

    private final List<String> logLines = new CopyOnWriteArrayList<>();
    private final Logger logger = (Logger) LoggerFactory.getLogger(DeliveryFailureLogger.class);
    private final AppenderBase<ILoggingEvent> appender = new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent loggingEvent) {
            logLines.add(loggingEvent.getFormattedMessage() + " "
                    + ThrowableProxyUtil.asString(loggingEvent.getThrowableProxy()));
        }
    };

    @BeforeEach
    void attachLogAppender() {
        logLines.clear();
        appender.start();
        logger.addAppender(appender);
    }

    @AfterEach
    void detachLogAppender() {
        logger.detachAppender(appender);
    }

    private static RecordingHandler createThrowingHandler(Function<String, Exception> exceptionFactory) {
        return new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            throw exceptionFactory.apply(payload);
        });
    }

    @Test
    void defaultJitterSpreadsRetriesOver20PercentOfDelay() {
        startConsumer(
                        createSettingsBuilder().retryDelays(List.of(Duration.ofSeconds(1000))),
                        createThrowingHandler(IOException::new))
                .service()
                .scheduleAll(QUEUE_CODE, Collections.nCopies(400, DelayedMessage.of("x")));
        await().until(() -> events.size() == 400);

        List<MessageSummary> waitingMessages = new StoreAdmin(new RedisStore(redis.getClient()).admin())
                .waiting(QUEUE_CODE, null, 100)
                .messages();
        assertThat(waitingMessages).extracting(MessageSummary::dueAt).doesNotContainNull();
        assertThat(Duration.between(
                        waitingMessages.get(0).dueAt(), waitingMessages.get(99).dueAt()))
                .isGreaterThan(Duration.ofSeconds(20));
        assertThat(events.stream()
                        .map(event -> ((DelayQueueEvent.Retry) event).delay().toSeconds() / 20)
                        .distinct())
                .containsExactlyInAnyOrder(50L, 51L, 52L, 53L, 54L, 55L, 56L, 57L, 58L, 59L);
    }

    @Test
    void giveUpOnMatchesOnlySubclassesAndCauses() {
        RecordingHandler handler = createThrowingHandler(payload -> switch (payload) {
            case "subclass" -> new NumberFormatException();
            case "cause" -> new IOException(new CompletionException(new IllegalArgumentException()));
            case "retry-after" -> new RetryAfterException(HOUR, new IllegalArgumentException());
            default -> new IllegalStateException();
        });
        DelayQueueService service = startConsumer(
                        createSettingsBuilder()
                                .retryDelays(List.of(HOUR))
                                .giveUpOn(List.of(IllegalArgumentException.class)),
                        handler)
                .service();
        List.of("subclass", "cause", "retry-after", "other")
                .forEach(
                        id -> service.schedule(QUEUE_CODE, DelayedMessage.of(id).id(id)));

        await().until(() -> events.size() == 4);
        assertThat(events)
                .filteredOn(DelayQueueEvent.Dead.class::isInstance)
                .extracting(DelayQueueEvent::id, DelayQueueEvent::attempt)
                .containsExactlyInAnyOrder(tuple("subclass", 1), tuple("cause", 1));
        assertThat(getQueueCounts().waiting()).isEqualTo(2);
    }

    @Test
    void retryAfterSetsDelayAndConsumesAttempt() {
        RecordingHandler handler = createThrowingHandler(
                payload -> new CompletionException(new RetryAfterException(ofMillis(40), new IOException("429"))));
        startConsumer(createSettingsBuilder().retryDelays(List.of(HOUR, HOUR)), handler)
                .service()
                .schedule(QUEUE_CODE, "x", Duration.ZERO);

        await().until(() -> events.size() == 3);
        assertThat(events.subList(0, 2)).extracting("delay").containsExactly(ofMillis(40), ofMillis(40));
        assertThat(events.get(2)).isInstanceOf(DelayQueueEvent.Dead.class);
        assertThat(handler.getReceivedMessages())
                .extracting(message -> message.delivery().attempt())
                .containsExactly(1, 2, 3);
        assertThat(String.valueOf(redis.executeCommand("HVALS", "delayqueue:{orders}:dead-errors")))
                .contains("IOException: 429");
    }

    @ParameterizedTest
    @ValueSource(strings = {"schedule", "reschedule", "cancel"})
    void failureAfterHandlerModifiesCurrentMessageIsLoggedAndPublished(String operation) {
        DelayQueueService service = startProducer();
        IOException error = new IOException("after the write");
        startConsumer(createSettingsBuilder(), createThrowingHandler(payload -> {
            switch (operation) {
                case "schedule" ->
                    service.schedule(
                            QUEUE_CODE, DelayedMessage.of("next").id("a").after(HOUR));
                case "reschedule" -> service.reschedule(QUEUE_CODE, "a", HOUR);
                default -> service.cancel(QUEUE_CODE, "a");
            }
            return error;
        }));
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("a"));

        await().until(() -> !logLines.isEmpty());
        assertThat(logLines)
                .singleElement()
                .asString()
                .contains("cancelled or replaced", "IOException: after the write");
        assertThat(events)
                .singleElement()
                .isInstanceOfSatisfying(
                        DelayQueueEvent.Failed.class,
                        failedEvent -> assertThat(failedEvent.error()).isSameAs(error));
    }

    @ParameterizedTest
    @ValueSource(strings = {"message", "cause", "suppressed", "cause of suppressed", "many suppressed", "localized"})
    void oversizedErrorIsTruncatedInLogAndRedis(String errorLocation) {
        String hugeMessage = "error prefix " + "x".repeat(25 << 20);
        Exception error = switch (errorLocation) {
            case "message" -> new IOException(hugeMessage);
            case "cause" -> new IOException("error prefix", new IOException(hugeMessage));
            case "localized" ->
                new IOException("short") {
                    @Override
                    public String getLocalizedMessage() {
                        return hugeMessage;
                    }
                };
            default -> new IOException("error prefix");
        };
        switch (errorLocation) {
            case "suppressed" -> error.addSuppressed(new IOException(hugeMessage));
            case "cause of suppressed" -> error.addSuppressed(new IOException("short", new IOException(hugeMessage)));
            case "many suppressed" -> IntStream.range(0, 5000).forEach(i -> error.addSuppressed(new IOException()));
            default -> {}
        }
        startConsumer(createSettingsBuilder().retryDelays(List.of()), createThrowingHandler(payload -> error))
                .service()
                .schedule(QUEUE_CODE, "x", Duration.ZERO);

        await().until(() -> !logLines.isEmpty());
        assertThat(logLines.get(0).length()).isLessThan(200_000);
        assertThat(logLines.get(0)).contains("error prefix");
        assertThat(String.valueOf(redis.executeCommand("HVALS", "delayqueue:{orders}:dead-errors")))
                .contains("error prefix")
                .hasSizeLessThan(1100);
    }

    @Test
    void eachAttemptStartsWithEmptyMdc() {
        List<String> mdcValues = new CopyOnWriteArrayList<>();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            mdcValues.add(String.valueOf(MDC.get("tenant")));
            MDC.put("tenant", payload);
            if (payload.equals("throws")) {
                throw new GiveUpException("non-retryable");
            }
        });
        startConsumer(createSettingsBuilder(), handler)
                .service()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of(
                                DelayedMessage.of("returns").id("a"),
                                DelayedMessage.of("throws").id("b"),
                                DelayedMessage.of("last").id("c")));

        await().untilAsserted(() -> assertThat(mdcValues).containsExactly("null", "null", "null"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void pastScheduledForIsPreservedAcrossRetriesAndPostponements(boolean inTransaction) {
        Instant requestedTime = Instant.parse("2020-02-29T12:00:00.123Z");
        AtomicInteger invocationCount = new AtomicInteger();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            switch (invocationCount.incrementAndGet()) {
                case 1 -> throw new IOException();
                case 2 -> throw new PostponeException(ofMillis(2));
                case 3 -> throw new RetryAfterException(ofMillis(2));
                default -> {}
            }
        });
        DelayQueueEngine engine =
                startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(2), ofMillis(2))), handler);
        DelayQueueTransaction transaction = engine.transaction(HOUR);
        (inTransaction ? transaction : engine.service())
                .schedule(QUEUE_CODE, DelayedMessage.of("x").at(requestedTime));
        transaction.hold();
        transaction.release();

        List<RecordingHandler.ReceivedMessage> receivedMessages = handler.awaitMessages(4);
        assertThat(receivedMessages)
                .extracting(message -> message.delivery().scheduledFor())
                .containsOnly(requestedTime);
        assertThat(receivedMessages)
                .extracting(message -> message.delivery().dueAt())
                .isSorted()
                .doesNotHaveDuplicates()
                .doesNotContain(requestedTime);
    }

    @Test
    void scheduledForIsFirstDueTimeUntilRescheduled() {
        RecordingHandler handler = createThrowingHandler(IOException::new);
        DelayQueueService service = startConsumer(
                        createSettingsBuilder().retryDelays(List.of(ofMillis(2), HOUR, HOUR)), handler)
                .service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("a").after(ofMillis(5)));
        await().until(() -> events.size() == 2);
        Instant requestedTime = Instant.parse("2021-01-01T00:00:00Z");
        service.reschedule(QUEUE_CODE, "a", requestedTime);

        List<RecordingHandler.ReceivedMessage> receivedMessages = handler.awaitMessages(3);
        Instant firstDueTime = receivedMessages.get(0).delivery().dueAt();
        assertThat(receivedMessages)
                .extracting(message -> message.delivery().scheduledFor())
                .containsExactly(firstDueTime, firstDueTime, requestedTime);
    }
}
