package io.delayqueue.internal.spring.actuator;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.Forecast;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.Overview;
import io.delayqueue.SearchResult;
import io.delayqueue.internal.support.LogSanitizer;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** Maps the endpoint's GET requests to {@link DelayQueueAdmin} queries. */
@RequiredArgsConstructor
final class ReadOperations {

    private static final String VIEW_NAMES =
            "dashboard, access, find, message, waiting, running, schedules, jobs, largest-groups, blocked-groups,"
                    + " dead, dead-causes, dead-count, last-hour and forecast";

    private final DelayQueueAdmin admin;

    /** Has {@code payload} if the payload is valid UTF-8, otherwise {@code payloadBase64}; neither if redacted. */
    record MessageResponse(
            MessageSummary summary,
            @Nullable String error,
            Map<String, String> headers,
            @Nullable String payload,
            @Nullable String payloadBase64) {}

    Overview getOverview(@Nullable String queueCode) {
        return queueCode == null ? admin.overview() : admin.overview(queueCode);
    }

    Object readView(String viewName, RequestParameters parameters) {
        String cursor = parameters.getOptional("cursor");
        int limit = parameters.getInt("limit", 50);
        return switch (viewName) {
            case "find" -> findMessages(parameters);
            case "message" -> readMessage(parameters);
            case "waiting" ->
                admin.waiting(
                        parameters.getRequired("queue"),
                        Objects.toString(parameters.getOptional("prefix"), ""),
                        cursor,
                        limit);
            case "running" -> admin.running(parameters.getRequired("queue"), cursor, limit);
            case "schedules" -> admin.schedules(parameters.getRequired("queue"), cursor, limit);
            case "jobs" -> admin.listSchedules(cursor, limit);
            case "largest-groups" -> admin.largestGroups(parameters.getRequired("queue"), limit);
            case "blocked-groups" -> admin.blockedGroups(parameters.getRequired("queue"), limit);
            case "dead" -> admin.dead(parameters.getRequired("queue"), parameters.toDeadFilter(), cursor, limit);
            case "dead-causes" -> admin.deadCauses(parameters.getRequired("queue"), parameters.toDeadFilter());
            case "last-hour" ->
                parameters.getOptional("queue") == null
                        ? admin.lastHour()
                        : admin.lastHour(parameters.getRequired("queue"));
            case "dead-count" -> countDeadLetters(parameters);
            case "forecast" -> getForecast(parameters);
            default ->
                throw new ClientErrorException(
                        404, "There is no view " + LogSanitizer.quote(viewName) + ". There are " + VIEW_NAMES);
        };
    }

    private SearchResult findMessages(RequestParameters parameters) {
        String queueCode = parameters.getOptional("queue");
        String id = parameters.getRequired("id");
        if (queueCode == null) {
            return admin.find(id);
        }
        List<MessageSummary> messages = admin.find(queueCode, id);
        MessageHistory history = admin.history(queueCode, id);
        return new SearchResult(messages, List.of(), history, history.since() == null ? List.of(queueCode) : List.of());
    }

    private MessageResponse readMessage(RequestParameters parameters) {
        MessageDetails details = admin.read(
                        parameters.getRequired("queue"), parameters.getRequired("id"), parameters.getRequired("ref"))
                .orElseThrow(() -> new ClientErrorException(404, "The message is no longer there"));
        try {
            String payloadText = UTF_8.newDecoder()
                    .decode(ByteBuffer.wrap(details.payload()))
                    .toString();
            return new MessageResponse(details.summary(), details.error(), details.headers(), payloadText, null);
        } catch (CharacterCodingException ignored) {
            return new MessageResponse(
                    details.summary(),
                    details.error(),
                    details.headers(),
                    null,
                    Base64.getEncoder().encodeToString(details.payload()));
        }
    }

    private Map<String, Object> countDeadLetters(RequestParameters parameters) {
        DeadSelection selection = admin.selectDead(parameters.getRequired("queue"), parameters.toDeadFilter());
        return Map.of(
                "count",
                selection.count(),
                "filter",
                selection.filter(),
                "selection",
                SelectionTokenCodec.encodeSelection(selection));
    }

    private Forecast getForecast(RequestParameters parameters) {
        String queueCode = parameters.getOptional("queue");
        List<Instant> intervalEnds = parameters.getInstants("ends");
        if (intervalEnds != null) {
            return queueCode == null ? admin.forecast(intervalEnds) : admin.forecast(queueCode, intervalEnds);
        }
        Duration interval = parameters.getDuration("interval", Duration.ofMinutes(1));
        int intervalCount = parameters.getInt("intervals", 60);
        return queueCode == null
                ? admin.forecast(interval, intervalCount)
                : admin.forecast(queueCode, interval, intervalCount);
    }
}
