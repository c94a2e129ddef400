package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.PostponeException;
import io.delayqueue.internal.support.AttemptStatus;
import io.micrometer.tracing.Link;
import io.micrometer.tracing.Span;
import io.micrometer.tracing.TraceContext;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.propagation.Propagator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import lombok.RequiredArgsConstructor;

/**
 * Propagates the producer's trace context in message headers, and runs each attempt in a span of that trace. An
 * occurrence of a series starts a new trace that links to the producer's span, since a series may never end.
 */
@RequiredArgsConstructor
final class TracingInterceptor implements DelayQueueInterceptor {
    /** Skips longer values: baggage may be untrusted input, and must not exhaust the message's header size limit. */
    private static final int MAX_HEADER_VALUE_LENGTH = 1024;

    private final Tracer tracer;
    private final Propagator propagator;

    @Override
    public DelayedMessage beforeSchedule(String queueCode, DelayedMessage message) {
        Span currentSpan = tracer.currentSpan();
        if (currentSpan == null) {
            return message;
        }
        Map<String, String> headers = new LinkedHashMap<>();
        propagator.inject(currentSpan.context(), headers, (carrier, name, value) -> {
            if (value != null && value.length() <= MAX_HEADER_VALUE_LENGTH) {
                headers.put(name, value);
            }
        });
        try {
            DelayedMessage tracedMessage = message;
            for (Map.Entry<String, String> header : headers.entrySet()) {
                tracedMessage = tracedMessage.header(header.getKey(), header.getValue());
            }
            return tracedMessage;
        } catch (IllegalArgumentException ignored) {
            // The message rejected the headers, for example over its size limit: schedule it without a trace context.
            return message;
        }
    }

    @Override
    public void aroundHandler(String queueCode, Delivery delivery, Invocation invocation) throws Exception {
        runInSpan(startDeliverySpan(queueCode, delivery), List.of(), invocation);
    }

    /**
     * Runs a batch in a new trace that links to one span in each producer's trace, because a span can have only one
     * parent. A batch of one message is traced like a single delivery.
     */
    @Override
    public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation invocation) throws Exception {
        if (deliveries.size() == 1) {
            aroundHandler(queueCode, deliveries.get(0), invocation);
            return;
        }
        List<Span> deliverySpans = deliveries.stream()
                .filter(delivery -> !isOccurrence(delivery))
                .filter(delivery -> propagator.fields().stream().anyMatch(delivery.headers()::containsKey))
                .map(delivery -> startDeliverySpan(queueCode, delivery))
                .toList();
        Span.Builder batchSpanBuilder = addMessagingTags(tracer.spanBuilder().setNoParent(), queueCode)
                .tag("messaging.batch.message_count", Integer.toString(deliveries.size()));
        deliverySpans.forEach(deliverySpan -> batchSpanBuilder.addLink(new Link(deliverySpan)));
        deliveries.stream()
                .filter(TracingInterceptor::isOccurrence)
                .forEach(delivery -> linkProducerSpan(batchSpanBuilder, delivery));
        runInSpan(batchSpanBuilder.start(), deliverySpans, invocation);
    }

    private Span startDeliverySpan(String queueCode, Delivery delivery) {
        Span.Builder spanBuilder = isOccurrence(delivery)
                ? linkProducerSpan(tracer.spanBuilder().setNoParent(), delivery)
                : propagator.extract(delivery.headers(), Map::get);
        return addMessagingTags(spanBuilder, queueCode)
                .tag("messaging.message.id", delivery.id())
                .tag("delayqueue.attempt", Integer.toString(delivery.attempt()))
                .start();
    }

    private static boolean isOccurrence(Delivery delivery) {
        return delivery instanceof AttemptStatus status && status.isOccurrence();
    }

    /** Adds a link to the span that scheduled the message, if its headers name one. */
    private Span.Builder linkProducerSpan(Span.Builder spanBuilder, Delivery delivery) {
        // A propagator exposes the producer's context only as the parent of a new span, which is not reported.
        Span childSpan = propagator.extract(delivery.headers(), Map::get).start();
        TraceContext childContext = childSpan.context();
        String producerSpanId = childContext.parentId();
        childSpan.abandon();
        if (producerSpanId != null && !producerSpanId.isEmpty()) {
            spanBuilder.addLink(new Link(tracer.traceContextBuilder()
                    .traceId(childContext.traceId())
                    .spanId(producerSpanId)
                    .sampled(Boolean.TRUE.equals(childContext.sampled()))
                    .build()));
        }
        return spanBuilder;
    }

    private static Span.Builder addMessagingTags(Span.Builder spanBuilder, String queueCode) {
        return spanBuilder
                .name("process " + queueCode)
                .kind(Span.Kind.CONSUMER)
                .tag("messaging.system", "delayqueue")
                .tag("messaging.destination.name", queueCode);
    }

    @SuppressWarnings("try") // The scope is only there to be closed.
    private void runInSpan(Span span, List<Span> linkedSpans, Invocation invocation) throws Exception {
        try (Tracer.SpanInScope scope = tracer.withSpan(span)) {
            invocation.proceed();
        } catch (Exception | Error e) {
            if (!(e instanceof PostponeException)) {
                span.error(e);
            }
            throw e;
        } finally {
            linkedSpans.forEach(Span::end);
            span.end();
        }
    }
}
