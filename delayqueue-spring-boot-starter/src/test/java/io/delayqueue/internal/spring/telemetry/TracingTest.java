package io.delayqueue.internal.spring.telemetry;

import static org.assertj.core.api.Assertions.assertThat;

import brave.Tracing;
import brave.handler.MutableSpan;
import brave.handler.SpanHandler;
import brave.propagation.TraceContext;
import io.delayqueue.Batch;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.Repeat;
import io.delayqueue.TypedQueue;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.testbed.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.tracing.ScopedSpan;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.brave.bridge.BraveCurrentTraceContext;
import io.micrometer.tracing.brave.bridge.BravePropagator;
import io.micrometer.tracing.brave.bridge.BraveTracer;
import io.micrometer.tracing.propagation.Propagator;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;

class TracingTest {
    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final List<MutableSpan> finishedSpans = new ArrayList<>();

    @AutoClose
    private final Tracing braveTracing = Tracing.newBuilder()
            .addSpanHandler(new SpanHandler() {
                @Override
                public boolean end(TraceContext context, MutableSpan span, Cause cause) {
                    return finishedSpans.add(span);
                }
            })
            .build();

    private final Tracer tracer =
            new BraveTracer(braveTracing.tracer(), new BraveCurrentTraceContext(braveTracing.currentTraceContext()));

    private ApplicationContextRunner createContextRunner(
            Tracer tracerBean, TelemetryTestApplications.HandlerAction action) {
        return TelemetryTestApplications.createContextRunner(REDIS.getClient(), action)
                .withPropertyValues("delayqueue.defaults.retry-delays=0s")
                .withBean(Tracer.class, () -> tracerBean)
                .withBean(Propagator.class, () -> new BravePropagator(braveTracing));
    }

    /** Returns the producer's span, and leaves the spans of the attempts in {@code finishedSpans}. */
    private MutableSpan scheduleInSpanAndDeliver(ApplicationContext context, DelayedMessage message) {
        ScopedSpan requestSpan = tracer.startScopedSpan("request");
        context.getBean(DelayQueueService.class).schedule("orders", message);
        requestSpan.end();
        MutableSpan callerSpan = finishedSpans.remove(0);
        deliverDueMessages(context);
        return callerSpan;
    }

    private static void deliverDueMessages(ApplicationContext context) {
        boolean delivered = true;
        while (delivered) {
            delivered = Engine.unwrap(context.getBean(DelayQueueEngine.class)).processNext(Runnable::run) >= 0;
        }
    }

    /** Makes every waiting entry due now, since no setting shortens the retry delays of {@code onDead}. */
    private static void skipRetryDelays(ApplicationContext context, String queueCode) {
        REDIS.executeCommand(
                "EVAL",
                "for _, id in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZADD', KEYS[1], 1, id) end",
                "1",
                context.getEnvironment().getProperty("delayqueue.key-prefix") + ":{" + queueCode + "}:waiting");
    }

    @Test
    void eachAttemptRunsInChildSpanAndOnlyFailureSetsSpanError() {
        List<String> handlerSpanIds = new ArrayList<>();
        RuntimeException failure = new IllegalStateException("no stock");
        createContextRunner(tracer, delivery -> {
                    handlerSpanIds.add(tracer.currentSpan().context().spanId());
                    if (handlerSpanIds.size() < 3) {
                        throw handlerSpanIds.size() == 1 ? new PostponeException(Duration.ZERO) : failure;
                    }
                })
                .run(context -> {
                    MutableSpan callerSpan = scheduleInSpanAndDeliver(
                            context, DelayedMessage.of("").id("42"));
                    assertThat(finishedSpans).extracting(MutableSpan::error).containsExactly(null, failure, null);
                    assertThat(finishedSpans)
                            .extracting(MutableSpan::id)
                            .isEqualTo(handlerSpanIds)
                            .doesNotHaveDuplicates();
                    assertThat(finishedSpans)
                            .extracting(span -> span.tag("delayqueue.attempt"))
                            .containsExactly("1", "1", "2");
                    assertThat(finishedSpans).allSatisfy(span -> {
                        assertThat(List.of(span.traceId(), span.parentId(), span.name()))
                                .containsExactly(callerSpan.traceId(), callerSpan.id(), "process orders");
                        assertThat(span.tags()).containsEntry("messaging.message.id", "42");
                    });
                    assertThat(tracer.currentSpan()).isNull();
                });
    }

    @Test
    void eachOccurrenceStartsTraceLinkedToProducerSpan() {
        createContextRunner(tracer, delivery -> {}).run(context -> {
            MutableSpan callerSpan = scheduleInSpanAndDeliver(context, createSeriesWithThreeDueOccurrences());

            assertThat(finishedSpans).hasSize(3).allSatisfy(span -> {
                assertThat(span.parentId()).isNull();
                assertThat(span.tags().values()).contains(callerSpan.traceId(), callerSpan.id());
            });
            assertThat(finishedSpans)
                    .extracting(MutableSpan::traceId)
                    .doesNotHaveDuplicates()
                    .doesNotContain(callerSpan.traceId());
        });
    }

    @Test
    void batchOfOccurrencesAddsNoSpanToProducerTrace() {
        createContextRunner(tracer, delivery -> {})
                .withBean(SeriesBatchListener.class)
                .run(context -> {
                    DelayQueueService service = context.getBean(DelayQueueService.class);
                    ScopedSpan requestSpan = tracer.startScopedSpan("request");
                    service.schedule("rows", createSeriesWithThreeDueOccurrences());
                    service.schedule("rows", createSeriesWithThreeDueOccurrences());
                    requestSpan.end();
                    MutableSpan callerSpan = finishedSpans.remove(0);
                    deliverDueMessages(context);

                    assertThat(finishedSpans).hasSize(3).allSatisfy(span -> {
                        assertThat(span.traceId()).isNotEqualTo(callerSpan.traceId());
                        assertThat(span.tags().values()).contains(callerSpan.id());
                    });
                });
    }

    static class SeriesBatchListener {
        @DelayQueueListener("rows")
        void updateRows(Batch<String> batch) {}
    }

    private static DelayedMessage createSeriesWithThreeDueOccurrences() {
        return DelayedMessage.of("")
                .at(Instant.now().minus(Duration.ofMinutes(150)))
                .repeat(Repeat.every(Duration.ofHours(1)).missed(Repeat.Missed.ALL));
    }

    record RowListeners(Tracer tracer, List<String> traceIds) {
        @DelayQueueListener("rows")
        void updateRows(Batch<String> batch) {
            traceIds.add(tracer.currentSpan().context().traceId());
            batch.fail(0, new GiveUpException("bad row"));
        }

        @DelayQueueDeadListener("rows")
        void onDeadRow(String row) {
            traceIds.add(tracer.currentSpan().context().traceId());
            if (traceIds.size() == 2) {
                throw new IllegalStateException("not yet");
            }
        }
    }

    @Test
    void batchSpanLinksProducerTracesAndOnDeadJoinsProducerTraceAndBothAreMetered() {
        RowListeners listeners = new RowListeners(tracer, new ArrayList<>());
        SimpleMeterRegistry meterRegistry = new SimpleMeterRegistry();
        createContextRunner(tracer, delivery -> {})
                .withBean(RowListeners.class, () -> listeners)
                .withBean(MeterRegistry.class, () -> meterRegistry)
                .run(context -> {
                    TypedQueue<String> queue =
                            context.getBean(DelayQueueService.class).queue("rows", String.class);
                    List<String> producerTraceIds = new ArrayList<>();
                    for (String id : List.of("a", "b")) {
                        ScopedSpan requestSpan = tracer.startScopedSpan("request");
                        queue.schedule(id, message -> message.id(id));
                        requestSpan.end();
                        producerTraceIds.add(finishedSpans.remove(0).traceId());
                    }
                    queue.schedule("outside a trace", message -> message.id("c"));
                    TelemetryTestApplications.awaitWithDefaultTimeout()
                            .pollInSameThread()
                            .until(() -> {
                                deliverDueMessages(context);
                                skipRetryDelays(context, "rows");
                                return listeners.traceIds().size() == 3;
                            });

                    assertThat(finishedSpans.subList(0, 2))
                            .extracting(MutableSpan::traceId)
                            .isEqualTo(producerTraceIds);
                    MutableSpan batchSpan = finishedSpans.get(2);
                    assertThat(batchSpan.tag("messaging.batch.message_count")).isEqualTo("3");
                    assertThat(batchSpan.tags().values()).containsAll(producerTraceIds);
                    assertThat(listeners.traceIds())
                            .containsExactly(batchSpan.traceId(), producerTraceIds.get(0), producerTraceIds.get(0));

                    Map.of("done", 2L, "dead", 1L)
                            .forEach((outcome, expectedCount) -> assertThat(meterRegistry
                                            .timer("delayqueue.attempts", "queue", "rows", "outcome", outcome)
                                            .count())
                                    .isEqualTo(expectedCount));
                    for (String findingTag : List.of("on_dead_failed", "on_dead_done")) {
                        assertThat(meterRegistry
                                        .counter("delayqueue.upkeep", "queue", "rows", "finding", findingTag)
                                        .count())
                                .isOne();
                    }
                });
    }

    @Test
    void missingOrInvalidTraceContextStartsNewTrace() {
        createContextRunner(tracer, delivery -> {}).run(context -> {
            context.getBean(DelayQueueService.class)
                    .scheduleAll(
                            "orders",
                            List.of(DelayedMessage.of(""), DelayedMessage.of("").header("b3", "nonsense")));
            deliverDueMessages(context);
            assertThat(finishedSpans).hasSize(2).allMatch(span -> span.parentId() == null && span.error() == null);
        });
    }

    @Test
    void traceContextIsOmittedWhenHeadersExceedSizeLimit() {
        List<Map<String, String>> receivedHeaders = new ArrayList<>();
        DelayedMessage messageAtHeaderLimit = DelayedMessage.of("").header("h", "x".repeat(8191));
        createContextRunner(tracer, delivery -> receivedHeaders.add(delivery.headers()))
                .run(context -> {
                    scheduleInSpanAndDeliver(context, messageAtHeaderLimit);
                    assertThat(receivedHeaders).containsExactly(messageAtHeaderLimit.headers());
                });
    }

    @Test
    void noopTracerRegistersNoInterceptor() {
        List<String> stackClassNames = new ArrayList<>();
        createContextRunner(
                        Tracer.NOOP,
                        delivery ->
                                StackWalker.getInstance().forEach(frame -> stackClassNames.add(frame.getClassName())))
                .run(context -> {
                    scheduleInSpanAndDeliver(context, DelayedMessage.of(""));
                    assertThat(stackClassNames).isNotEmpty().doesNotContain(TracingInterceptor.class.getName());
                });
    }
}
