package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.internal.recurrence.FixedDelayTrigger;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.RateLimitParams;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.test.memory.StoreUnderTest.ClaimRef;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Generates a seeded random sequence of partition operations. Lease durations and transaction timeouts are either long
 * or zero, so that no result depends on execution speed.
 */
final class OperationGenerator {
    // The last two ids have opposite orders in UTF-8 and UTF-16.
    private static final List<String> IDS = List.of("a", "ab", "b", "\uFFFD", "\uD83D\uDE00");
    private static final List<String> GROUPS = List.of("g", "gg");
    private static final double HOUR_MILLIS = 3_600_000;
    private static final List<RecurrenceRule> RULES = List.of(
            RecurrenceRule.of(new FixedRateTrigger(10)),
            RecurrenceRule.of(new FixedRateTrigger(20)),
            RecurrenceRule.of(new FixedDelayTrigger(20)),
            RecurrenceRule.of(new FixedRateTrigger(10)).withMaxOccurrences(1),
            RecurrenceRule.of(new FixedRateTrigger(10)).withUntilMillis(1));

    private final Random random;
    private final StoreUnderTest model;
    private final List<String> ids;
    private final int percentExpired;
    private final int percentHeld;
    private final int percentGrouped;
    private final int percentRateLimited;
    private final int percentBatched;
    private final GroupClaimOptions groupClaimOptions;
    private final int percentWithOptions;
    private final List<ClientState> clients = List.of(new ClientState("x"), new ClientState("y"), new ClientState("z"));
    private final List<ClaimRef> unsettledClaims = new ArrayList<>();
    private final List<ClaimRef> allClaims = new ArrayList<>();
    private final Set<String> longLeaseIds = new HashSet<>();
    private int uniqueTextCounter;

    record Step(String description, Function<StoreUnderTest, CompletableFuture<?>> operation) {}

    private record SettlementSpec(
            ClaimRef claimRef, Disposition disposition, DueTime dueTime, String error, boolean forced) {
        Settlement toSettlement(StoreUnderTest store) {
            Settlement settlement = toSettlementWithoutNextOccurrence(store)
                    .withForced(forced)
                    .withDurationMillis(100L * (claimRef.position() % 4) - 1);
            SerializedRecurrence serializedRecurrence =
                    settlement.claim().body().options().series();
            if (serializedRecurrence == null
                    || !settlement.claim().key().isPrimary()
                    || disposition.keepsGroupPosition()
                    || disposition == Disposition.START_POISON_CHECK) {
                return settlement;
            }
            RecurrenceState nextState = RecurrenceState.decode(
                            serializedRecurrence.rule(), serializedRecurrence.recurrenceState())
                    .endOccurrence(RecurrenceState.OccurrenceResult.DONE, 1, 1);
            return settlement.withNextOccurrence(new Settlement.NextOccurrence(
                    nextState.isFinished() ? Settlement.NextOccurrence.NONE_DUE : nextState.fireTimeMillis(),
                    nextState.encodeProgress()));
        }

        private Settlement toSettlementWithoutNextOccurrence(StoreUnderTest store) {
            if (disposition == Disposition.START_POISON_CHECK) {
                ClaimedMessage claim = store.getClaim(claimRef);
                return Settlement.of(claim, disposition, dueTime)
                        .withAttemptHistory(claim.attemptHistory()
                                .withLostLeaseCount(2)
                                .withPoisonCheck(new PoisonCheck(1, 1, true, 5, 0)));
            }
            return disposition.keepsGroupPosition()
                    ? Settlement.atOriginalDueTime(store.getClaim(claimRef), disposition)
                    : PartitionClient.createSettlement(store.getClaim(claimRef), disposition, dueTime, error);
        }
    }

    private static final class ClientState {
        final List<Step> sentSteps = new ArrayList<>();
        IdempotencyToken token;

        ClientState(String clientId) {
            token = new IdempotencyToken(clientId, 0);
        }
    }

    /** The seed also determines the number of distinct ids, and how often leases and transactions time out. */
    OperationGenerator(long seed, StoreUnderTest model) {
        this.random = new Random(seed * 0x9E3779B97F4A7C15L);
        this.model = model;
        this.ids = IDS.subList(random.nextInt(IDS.size()), IDS.size());
        this.percentExpired = pickRandom(List.of(10, 50, 95));
        this.percentHeld = pickRandom(List.of(0, 30, 70));
        this.percentBatched = seed % 3 == 0 ? 80 : 0;
        this.percentGrouped = pickRandom(List.of(0, 60, 100));
        this.percentRateLimited = pickRandom(List.of(10, 10, 10, 90));
        int concurrency = pickRandom(List.of(1, 1, 2));
        this.groupClaimOptions = new GroupClaimOptions(
                concurrency,
                concurrency == 1 && nextBooleanWithPercent(70),
                new RateLimitParams(nextBooleanWithPercent(10) ? HOUR_MILLIS : 0, 0),
                1,
                false);
        this.percentWithOptions = pickRandom(List.of(0, 50, 90));
    }

    Step generateStep() {
        ClientState client = pickRandom(clients);
        if (nextBooleanWithPercent(25)) {
            return nextBooleanWithPercent(30)
                    ? generateRequestStep(client, this::generateAdminWriteStep)
                    : generateAdminReadStep();
        }
        int operationSelector = random.nextInt(100);
        if (operationSelector < 30) {
            return generateRequestStep(client, this::generateWriteStep);
        } else if (operationSelector < 62) {
            return generateRequestStep(client, this::generateSettleAndClaimStep);
        } else if (operationSelector < 64) {
            return generateRequestStep(client, this::generateDeadLetterStep);
        } else if (operationSelector < 72 && !client.sentSteps.isEmpty()) {
            Step earlierStep = nextBooleanWithPercent(80)
                    ? client.sentSteps.get(client.sentSteps.size() - 1)
                    : pickRandom(client.sentSteps);
            return new Step("retry " + earlierStep.description(), earlierStep.operation());
        } else if (operationSelector < 77 && !allClaims.isEmpty()) {
            List<String> leaseIds = generateList(1, () -> pickClaimRef().leaseId());
            Duration leaseDuration = longLeaseIds.containsAll(leaseIds) ? generateTimeout() : Duration.ZERO;
            return new Step(
                    "renew " + leaseIds + " " + leaseDuration,
                    store -> store.partition.renewLeases(leaseIds, leaseDuration));
        } else if (operationSelector < 94) {
            Duration retention = nextBooleanWithPercent(80) ? null : generateTimeout();
            return new Step("recover " + retention, store -> store.partition.recoverExpired("test", retention));
        }
        if (operationSelector < 97) {
            String id = pickRandom(ids);
            return new Step("find " + id, store -> store.partition.findMessage(id));
        }
        if (operationSelector < 99) {
            return new Step(
                    "move out and back", store -> TransferFixture.moveOutAndBack(store.admin.getMovePartition()));
        }
        return new Step("count", store -> store.partition.countMessages());
    }

    private Step generateRequestStep(ClientState client, Function<IdempotencyToken, Step> stepFactory) {
        // A client sends its next request only after the previous reply, and only then can it settle those claims.
        unsettledClaims.addAll(model.getClaimRefs(client.token.toLeaseId()));
        allClaims.addAll(model.getClaimRefs(client.token.toLeaseId()));
        client.token = client.token.next();
        Step step = stepFactory.apply(client.token);
        client.sentSteps.add(step);
        return step;
    }

    private Step generateAdminWriteStep(IdempotencyToken token) {
        String id = pickRandom(ids);
        String group = pickRandom(GROUPS);
        DeadFilter filter = generateDeadFilter();
        boolean paused = nextBooleanWithPercent(20);
        boolean seriesPaused = nextBooleanWithPercent(65);
        Step pauseStep = new Step(
                "set " + id + " paused " + seriesPaused, store -> store.admin.setSeriesPaused(token, id, seriesPaused));
        Step replayStep =
                new Step("replay " + filter, store -> store.admin.replayDeadLetters(token, filter, null, 0, 0));
        return pickRandom(List.of(
                replayStep,
                replayStep,
                new Step("purge " + filter, store -> store.admin.purgeDeadLetters(token, filter, null)),
                new Step("run now " + id, store -> store.admin.runNow(token, id)),
                pauseStep,
                pauseStep,
                generateListedMessageStep(token),
                new Step("cancel group " + group, store -> store.admin.cancelGroup(token, group, null)),
                new Step("set paused " + paused, store -> store.admin.setPaused(token, paused))));
    }

    /** Changes the first waiting message with a qualified id, which has a different time in each store. */
    private Step generateListedMessageStep(IdempotencyToken token) {
        String operation = pickRandom(List.of("cancel", "reschedule", "run now"));
        DueTime dueTime = generateDueTime();
        String copyId = MessageKey.ofInDoubtCopy(pickRandom(ids)).toQualifiedId();
        return new Step(operation + " listed or " + copyId + " " + dueTime, store -> {
            String id = store.admin.listWaiting("", null, 100).join().entries().stream()
                    .map(entry -> entry.message().id())
                    .filter(listedId -> listedId.contains("#"))
                    .findFirst()
                    .orElse(copyId);
            return switch (operation) {
                case "cancel" -> store.partition.write(token, List.of(WriteCommand.cancel(id)));
                case "reschedule" -> store.partition.write(token, List.of(WriteCommand.reschedule(id, dueTime)));
                default -> store.admin.runNow(token, id);
            };
        });
    }

    private Step generateAdminReadStep() {
        String id = pickRandom(ids);
        String ref = pickRandom(List.of("timer", "successor", "in-doubt", "held-1"));
        String prefix = pickRandom(List.of("", "a"));
        DeadFilter filter = generateDeadFilter();
        int limit = pickRandom(List.of(2, 100));
        List<DueTime> intervalEnds = List.of(DueTime.after(Duration.ofMinutes(1)), DueTime.after(Duration.ofDays(2)));
        return pickRandom(List.of(
                new Step("activity", store -> store.admin.getActivity()),
                new Step("forecast", store -> store.admin.countByDueTime(intervalEnds)),
                new Step("find all " + id, store -> store.admin.findMessages(id)),
                new Step("history " + id, store -> store.admin.getHistory(id)),
                new Step("read " + id + " " + ref, store -> store.admin.readMessage(id, ref)),
                new Step("list waiting " + prefix, store -> store.admin.listWaiting(prefix, null, limit)),
                new Step("list series", store -> store.admin.listSeries(null, limit)),
                new Step("list recurring", store -> store.admin.listRecurring(null, limit)),
                new Step(
                        "list running",
                        store -> store.admin
                                .listRunning(null, 100)
                                .thenApply(page -> page.entries().stream()
                                        .map(store::describe)
                                        .sorted()
                                        .toList())),
                new Step("list dead " + filter, store -> store.admin.listDeadLetters(filter, null, limit)),
                new Step("count dead " + filter, store -> store.admin.countDeadLetters(filter, null)),
                new Step(
                        "causes " + filter,
                        store -> store.admin
                                .countDeadLettersByCause(filter, null)
                                .thenApply(page -> page.entries().stream()
                                        .map(store::describe)
                                        .sorted()
                                        .toList())),
                new Step("blocked groups", store -> store.admin.listGroups(true, 100)),
                new Step(
                        "largest groups",
                        store -> store.admin
                                .listGroups(false, 100)
                                .thenApply(groups -> groups.stream()
                                        .map(store::describe)
                                        .sorted()
                                        .toList()))));
    }

    private DeadFilter generateDeadFilter() {
        return pickRandom(List.of(
                DeadFilter.ALL,
                DeadFilter.ofId(pickRandom(ids)),
                DeadFilter.ALL.toBuilder().errorText("ERROR").build(),
                DeadFilter.ALL.toBuilder().cause(DeadCause.NONE).build()));
    }

    private Step generateWriteStep(IdempotencyToken token) {
        List<WriteCommand> commands = generateList(1, this::generateCommand);
        return new Step(token.toLeaseId() + " " + commands, store -> store.partition.write(token, commands));
    }

    private WriteCommand generateCommand() {
        boolean held = nextBooleanWithPercent(percentHeld);
        Kind kind = pickRandom(Stream.of(Kind.values())
                .filter(candidate -> candidate != Kind.DEAD_LETTER)
                .toList());
        if (!held && (kind == Kind.RELEASE || kind == Kind.DISCARD || kind == Kind.RENEW)) {
            kind = Kind.SCHEDULE;
        }
        WriteCommand command = new WriteCommand(
                kind,
                pickRandom(ids),
                generateDueTime(),
                kind.isSchedule() ? withRandomGroup(generateBody()) : null,
                null);
        return held
                ? command.withTransaction(new WriteCommand.TransactionRef(
                        pickRandom(List.of("one", "two", "three@log")), generateTimeout()))
                : command;
    }

    private Step generateSettleAndClaimStep(IdempotencyToken token) {
        List<SettlementSpec> settlementSpecs =
                allClaims.isEmpty() ? List.of() : generateList(0, this::generateSettlementSpec);
        double rateIntervalMillis = nextBooleanWithPercent(percentRateLimited) ? HOUR_MILLIS : 0;
        ClaimRequest request = new ClaimRequest(
                random.nextInt(4),
                generateTimeout(),
                new RateLimitParams(rateIntervalMillis, 2.5 * rateIntervalMillis),
                nextBooleanWithPercent(percentWithOptions / 5) ? LONG_DURATION : null,
                nextBooleanWithPercent(30),
                groupClaimOptions
                        .withStrictOrder(groupClaimOptions.strictOrder() && nextBooleanWithPercent(95))
                        .withMaxClaimsPerGroup(1 + random.nextInt(3))
                        .withClaimGroupsFirst(nextBooleanWithPercent(50)),
                nextBooleanWithPercent(percentBatched) ? generateBatchOptions(rateIntervalMillis > 0) : null);
        if (request.leaseDuration().equals(LONG_DURATION)) {
            longLeaseIds.add(token.toLeaseId());
        }
        return new Step(
                token.toLeaseId() + " " + settlementSpecs + " " + request,
                store -> store.partition.settleAndClaim(
                        token,
                        settlementSpecs.stream()
                                .map(settlementSpec -> settlementSpec.toSettlement(store))
                                .toList(),
                        request));
    }

    private BatchClaimOptions generateBatchOptions(boolean rateLimited) {
        return new BatchClaimOptions(
                2 + random.nextInt(2),
                nextBooleanWithPercent(50) ? LONG_DURATION : Duration.ZERO,
                nextBooleanWithPercent(50),
                rateLimited ? 2 : 0);
    }

    private SettlementSpec generateSettlementSpec() {
        ClaimRef claimRef = pickClaimRef();
        Disposition disposition = pickRandom(List.of(Disposition.values()));
        // A dead-letter callback never becomes a dead letter itself.
        disposition = disposition == Disposition.DEAD
                        && model.getClaim(claimRef).key().getKind() == DeliveryKind.DEAD_LETTER_CALLBACK
                ? Disposition.DROPPED
                : disposition;
        if (disposition != Disposition.START_POISON_CHECK) {
            unsettledClaims.remove(claimRef);
        }
        return new SettlementSpec(
                claimRef, disposition, generateDueTime(), "error " + ++uniqueTextCounter, uniqueTextCounter % 4 == 0);
    }

    /** Only feeds store dead letters directly, and their unreadable items have no options. */
    private Step generateDeadLetterStep(IdempotencyToken token) {
        List<WriteCommand> commands = generateList(
                1,
                () -> WriteCommand.deadLetter(
                        pickRandom(ids), generateBody().withOptions(MessageOptions.NONE), "unreadable"));
        return new Step(token.toLeaseId() + " " + commands, store -> store.partition.write(token, commands));
    }

    private ClaimRef pickClaimRef() {
        return pickRandom(unsettledClaims.isEmpty() || nextBooleanWithPercent(10) ? allClaims : unsettledClaims);
    }

    private DueTime generateDueTime() {
        return pickRandom(List.of(
                DueTime.NOW,
                DueTime.atOrNow(Instant.EPOCH),
                DueTime.atEvenIfPast(1),
                DueTime.atEvenIfPast(1 + random.nextInt(3)),
                nextBooleanWithPercent(50)
                        ? PartitionClient.IN_ONE_HOUR
                        : DueTime.atOrNow(Instant.ofEpochMilli(StoreUnderTest.FUTURE_BOUND_MILLIS))));
    }

    private MessageBody generateBody() {
        String text = "m" + ++uniqueTextCounter;
        return new MessageBody(
                nextBooleanWithPercent(20) ? Map.of("header", text) : Map.of(),
                text.getBytes(UTF_8),
                generateOptions());
    }

    /** Expiry and {@code maxWait} are either long or zero. */
    private MessageOptions generateOptions() {
        if (!nextBooleanWithPercent(percentWithOptions)) {
            return MessageOptions.NONE;
        }
        MessageOptions expiryOptions =
                MessageOptions.NONE.withExpireAfter(nextBooleanWithPercent(30) ? LONG_DURATION : null);
        if (nextBooleanWithPercent(20)) {
            expiryOptions = expiryOptions
                    .withRetryDelays(Collections.nCopies(random.nextInt(3), LONG_DURATION))
                    .withTimeout(nextBooleanWithPercent(50) ? LONG_DURATION : null);
        }
        if (nextBooleanWithPercent(30)) {
            return expiryOptions.withMaxWait(pickRandom(List.of(Duration.ZERO, Duration.ofMinutes(5))));
        }
        return nextBooleanWithPercent(20)
                ? expiryOptions
                : expiryOptions.withSeries(SerializedRecurrence.of(
                        RecurrenceState.create(pickRandom(RULES), 1 + random.nextInt(2), nextBooleanWithPercent(40))));
    }

    private MessageBody withRandomGroup(MessageBody body) {
        return nextBooleanWithPercent(percentGrouped)
                ? body.withOptions(body.options().withGroup(pickRandom(GROUPS)))
                : body;
    }

    private Duration generateTimeout() {
        return nextBooleanWithPercent(percentExpired) ? Duration.ZERO : LONG_DURATION;
    }

    private <T> List<T> generateList(int minCount, Supplier<T> generator) {
        return Stream.generate(generator)
                .limit(minCount + random.nextInt(nextBooleanWithPercent(20) ? 6 : 2))
                .toList();
    }

    private <T> T pickRandom(List<T> candidates) {
        return candidates.get(random.nextInt(candidates.size()));
    }

    private boolean nextBooleanWithPercent(int percent) {
        return random.nextInt(100) < percent;
    }
}
