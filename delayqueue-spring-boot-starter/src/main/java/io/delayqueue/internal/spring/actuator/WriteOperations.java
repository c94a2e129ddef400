package io.delayqueue.internal.spring.actuator;

import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.Outcome;
import io.delayqueue.SweepProgress;
import io.delayqueue.internal.support.LogSanitizer;
import java.security.Principal;
import java.time.Duration;
import java.util.Map;
import java.util.function.BiFunction;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/** Maps the endpoint's POST requests to {@link DelayQueueAdmin} operations, and first logs each with its user. */
@Slf4j
@RequiredArgsConstructor
final class WriteOperations {

    private final DelayQueueAdmin admin;

    Object executeOperation(String operationName, RequestParameters parameters, @Nullable Principal principal) {
        String userDescription =
                principal == null ? "An anonymous user" : "User " + LogSanitizer.quote(principal.getName());
        return switch (operationName) {
            case "run-now" -> executeMessageOperation(operationName, admin::runNow, parameters, userDescription);
            case "cancel" -> executeMessageOperation(operationName, admin::cancel, parameters, userDescription);
            case "pause-schedule" ->
                executeMessageOperation(operationName, admin::pauseSchedule, parameters, userDescription);
            case "resume-schedule" ->
                executeMessageOperation(operationName, admin::resumeSchedule, parameters, userDescription);
            case "pause", "resume" -> setQueuePaused(operationName, parameters.getRequired("queue"), userDescription);
            case "replay", "purge" -> executeDeadLetterOperation(operationName, parameters, userDescription);
            case "remove" -> removeQueue(parameters.getRequired("queue"), userDescription);
            case "cancel-group" -> cancelGroup(parameters, userDescription);
            case "move" -> moveMessages(parameters, userDescription);
            default ->
                throw new ClientErrorException(
                        404,
                        "There is no action " + LogSanitizer.quote(operationName)
                                + ". There are run-now, cancel, cancel-group, pause, resume, pause-schedule,"
                                + " resume-schedule, replay, purge, move and remove");
        };
    }

    private Map<String, Outcome> executeMessageOperation(
            String operationName,
            BiFunction<String, String, Outcome> operation,
            RequestParameters parameters,
            String userDescription) {
        String queueCode = parameters.getRequired("queue");
        String id = parameters.getRequired("id");
        log.info(
                "{} requested {} of message {} in queue {}",
                userDescription,
                operationName,
                LogSanitizer.quote(id),
                LogSanitizer.quote(queueCode));
        return Map.of("outcome", operation.apply(queueCode, id));
    }

    private Map<String, Boolean> setQueuePaused(String operationName, String queueCode, String userDescription) {
        log.info("{} requested {} of queue {}", userDescription, operationName, LogSanitizer.quote(queueCode));
        boolean pause = operationName.equals("pause");
        if (pause) {
            admin.pause(queueCode);
        } else {
            admin.resume(queueCode);
        }
        return Map.of("paused", pause);
    }

    /** Runs a replay or purge to completion or, if {@code cursor} is given (initially "start"), one step of it. */
    private SweepProgress executeDeadLetterOperation(
            String operationName, RequestParameters parameters, String userDescription) {
        DeadSelection selection =
                SelectionTokenCodec.decodeSelection(parameters.getRequired("selection"), parameters.isShowingValues());
        Duration spread = parameters.getDuration("spread", Duration.ZERO);
        boolean incremental = parameters.getOptional("cursor") != null;
        String cursor = getCursor(parameters);
        log.info(
                "{} {} {} of {} dead letters in queue {}",
                userDescription,
                cursor == null ? "requested" : "continued the",
                operationName,
                selection.count(),
                LogSanitizer.quote(selection.queueCode()));
        if (operationName.equals("purge")) {
            return incremental ? admin.purgeStep(selection, cursor) : admin.purge(selection);
        }
        return incremental ? admin.replayStep(selection, spread, cursor) : admin.replay(selection, spread);
    }

    private SweepProgress cancelGroup(RequestParameters parameters, String userDescription) {
        String queueCode = parameters.getRequired("queue");
        String group = parameters.getRequired("group");
        log.info(
                "{} requested cancel of group {} in queue {}",
                userDescription,
                LogSanitizer.quote(group),
                LogSanitizer.quote(queueCode));
        return parameters.getOptional("cursor") != null
                ? admin.cancelGroupStep(queueCode, group, getCursor(parameters))
                : admin.cancelGroup(queueCode, group);
    }

    private SweepProgress moveMessages(RequestParameters parameters, String userDescription) {
        String sourceQueueCode = parameters.getRequired("queue");
        String targetQueueCode = parameters.getRequired("to");
        log.info(
                "{} requested a move of messages from queue {} to {}",
                userDescription,
                LogSanitizer.quote(sourceQueueCode),
                LogSanitizer.quote(targetQueueCode));
        return parameters.getOptional("cursor") != null
                ? admin.moveStep(sourceQueueCode, targetQueueCode, getCursor(parameters))
                : admin.move(sourceQueueCode, targetQueueCode);
    }

    private Map<String, Boolean> removeQueue(String queueCode, String userDescription) {
        log.info("{} requested the removal of queue {}", userDescription, LogSanitizer.quote(queueCode));
        return Map.of("removed", admin.remove(queueCode));
    }

    private static @Nullable String getCursor(RequestParameters parameters) {
        return "start".equals(parameters.getOptional("cursor")) ? null : parameters.getOptional("cursor");
    }
}
