package io.delayqueue.test.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DeadCause;
import io.delayqueue.FinishedMessage;
import io.delayqueue.Forecast;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.recurrence.RuleChange;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;

/** One of the two stores in {@link StoreModelTest}. It converts results to text, omitting clock-dependent times. */
final class StoreUnderTest {
    /** Absolute due times are either before this bound, or at or after {@link #FUTURE_BOUND_MILLIS}. */
    static final long PAST_BOUND_MILLIS = 1000;

    static final long FUTURE_BOUND_MILLIS = 7_000_000_000_000L;

    final Partition partition;
    final AdminPartition admin;
    private final Map<ClaimRef, ClaimedMessage> claims = new HashMap<>();

    record ClaimRef(String leaseId, int position) {
        static ClaimRef of(ClaimedMessage claim) {
            return new ClaimRef(claim.leaseId(), claim.position());
        }
    }

    StoreUnderTest(Partition partition, AdminPartition admin) {
        this.partition = partition;
        this.admin = admin;
    }

    ClaimedMessage getClaim(ClaimRef claimRef) {
        return claims.get(claimRef);
    }

    List<ClaimRef> getClaimRefs(String leaseId) {
        return claims.values().stream()
                .filter(claim -> claim.leaseId().equals(leaseId))
                .map(ClaimRef::of)
                .sorted((first, second) -> first.position() - second.position())
                .toList();
    }

    String executeStep(OperationGenerator.Step step) {
        try {
            return describe(step.operation().apply(this).join());
        } catch (CompletionException e) {
            return "rejected: " + StoreException.of(e).getKind() + " "
                    + StoreException.of(e).getMessage();
        }
    }

    String describe(Object result) {
        if (result instanceof SettleAndClaimResult claimResult) {
            claimResult.claims().forEach(claim -> claims.put(ClaimRef.of(claim), claim));
            return "settled %s, claimed %s, missing %s %d, wait %d"
                    .formatted(
                            claimResult.settlementResults(),
                            claimResult.claims().stream()
                                    .map(StoreUnderTest::describe)
                                    .toList(),
                            claimResult.missingIds(),
                            claimResult.missingAcknowledgedCount(),
                            Long.signum(claimResult.waitMicros()));
        }
        if (result instanceof RecoveryResult recoveryResult) {
            return new RecoveryResult(
                            recoveryResult.recoveredMessages(),
                            recoveryResult.inDoubtCount(),
                            recoveryResult.removedDeadLetterCount(),
                            Long.signum(recoveryResult.waitMillis()))
                    .toString();
        }
        if (result instanceof MessageSummary summary) {
            return List.of(
                            summary.id().replaceAll("\\d{13}-", ""),
                            summary.ref().replaceAll("\\d{13}-", ""),
                            summary.state(),
                            summary.attempts(),
                            normalizeTime(summary.dueAt()),
                            normalizeTime(summary.failedAt()))
                    + " " + summary.group() + " " + summary.note()
                    + " " + summary.error() + " " + summary.onDeadFailure()
                    + (summary.schedule() == null
                            ? ""
                            : " " + summary.schedule().rule() + " after "
                                    + summary.schedule().runs() + " runs"
                                    + (summary.schedule().paused() ? ", paused" : ""));
        }
        if (result instanceof QueueCounts counts) {
            Duration lag = Duration.ofMillis(Long.signum(counts.lag().toMillis()));
            return new QueueCounts(
                            counts.waiting(),
                            counts.overdue(),
                            counts.running(),
                            counts.held(),
                            counts.dead(),
                            lag,
                            counts.paused())
                    .toString();
        }
        return describeAdminResult(result);
    }

    private String describeAdminResult(Object result) {
        if (result instanceof Optional<?> optional) {
            return optional.map(this::describe).orElse("absent");
        }
        if (result instanceof List<?> list) {
            return list.stream().map(this::describe).toList().toString();
        }
        if (result instanceof AdminPartition.Page<?> page) {
            return describe(page.entries());
        }
        if (result instanceof AdminPartition.PageEntry entry) {
            return describe(entry.message());
        }
        if (result instanceof AdminPartition.BulkStepResult step) {
            return "processed %d, skipped %d".formatted(step.processedCount(), step.skippedCount());
        }
        if (result instanceof AdminPartition.Activity activity) {
            return describe(List.of(
                    activity.counts(),
                    activity.doneTotal(),
                    activity.failedTotal(),
                    activity.deadLetterTotal(),
                    activity.blockedGroupCount(),
                    normalizeTime(activity.nextDueAt())));
        }
        if (result instanceof MessageDetails details) {
            return describe(details.summary())
                    + details.error()
                    + details.headers()
                    + new String(details.payload(), UTF_8);
        }
        if (result instanceof MessageHistory history) {
            return describe(history.finished());
        }
        if (result instanceof FinishedMessage finished) {
            return finished.result() + " " + finished.attempts() + " " + normalizeTime(finished.scheduledFor()) + " "
                    + finished.duration() + " " + finished.error();
        }
        if (result instanceof GroupSummary group) {
            return group.group() + " " + group.waiting() + " blocked by " + describe(group.blockedBy());
        }
        if (result instanceof DeadCause cause) {
            return cause.cause() + " " + cause.count() + " " + cause.error();
        }
        if (result instanceof Forecast forecast) {
            return forecast.overdue() + " " + forecast.counts() + " " + forecast.later();
        }
        return String.valueOf(result);
    }

    private static String describe(ClaimedMessage claim) {
        AttemptHistory history = claim.attemptHistory();
        PoisonCheck poisonCheck = history.poisonCheck();
        return "%s %s copy=%s callback=%s due=%s for=%s %s %s %s %s"
                .formatted(
                        ClaimRef.of(claim),
                        claim.id(),
                        claim.key().equals(MessageKey.ofInDoubtCopy(claim.id())),
                        claim.key().getKind() == DeliveryKind.DEAD_LETTER_CALLBACK,
                        normalizeTime(claim.dueMillis()),
                        normalizeTime(claim.scheduledForMillis()),
                        history.withFailedAtMillis(Long.signum(history.failedAtMillis()))
                                .withPoisonCheck(
                                        poisonCheck == null
                                                ? null
                                                : poisonCheck.withLeaseExpiredAtMillis(
                                                        Long.signum(poisonCheck.leaseExpiredAtMillis()))),
                        claim.body().headers(),
                        normalizeOptions(claim.body().options()),
                        PartitionClient.getPayloadText(claim));
    }

    /** A rule change can hold the time of a reschedule, which is relative to the store's clock. */
    private static MessageOptions normalizeOptions(MessageOptions options) {
        RuleChange change = options.series() == null
                ? null
                : RuleChange.decode(options.series().recurrenceState());
        return change == null || !normalizeTime(change.nextDueMillis()).equals("relative")
                ? options
                : options.withSeries(new SerializedRecurrence(
                        options.series().rule(), change.withNextDueMillis(-1).encode()));
    }

    private static Object normalizeTime(Instant time) {
        return time == null ? "none" : normalizeTime(time.toEpochMilli());
    }

    private static Object normalizeTime(long millis) {
        return millis < PAST_BOUND_MILLIS || millis >= FUTURE_BOUND_MILLIS ? millis : "relative";
    }
}
