package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.spec.Behavior;
import io.delayqueue.simulation.spec.MessageGenerator;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.RandomSource;
import io.delayqueue.simulation.spec.TransactionResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Draws transactions, with the operations that run while they are held. Most calls address one message, the target. */
@RequiredArgsConstructor
public final class TransactionGenerator {

    /** Only the timeout of an abandoned transaction may elapse. */
    private static final Duration LONG_TIMEOUT = Duration.ofMillis(Behavior.LONG_DELAY_MILLIS);

    private static final Duration SHORT_TIMEOUT = Duration.ofMillis(200);

    private static final List<TransactionResult> RESULTS = List.of(
            TransactionResult.COMMITTED,
            TransactionResult.COMMITTED,
            TransactionResult.ROLLED_BACK,
            TransactionResult.ABANDONED);

    private final RandomSource random;
    private final MessageGenerator messages;

    /** Draws any operation that has no transaction. */
    private final Supplier<Operation> operationGenerator;

    private int lastNumber;

    private record Transaction(HoldOperation hold, EndTransactionOperation end) {}

    public Operation drawOperation() {
        return switch (random.drawInt(1, 6)) {
            case 1 -> drawSeriesTransaction();
            case 2 -> drawHandlerTransaction();
            default -> drawCallerTransactions();
        };
    }

    /** Draws one transaction, or two that overlap and end in either order. */
    private Operation drawCallerTransactions() {
        MessageSpec target = messages.drawMessage().toBuilder()
                .absolute(false)
                .offsetMillis(random.drawInt(0, 120))
                .build();
        List<Operation> operations = new ArrayList<>();
        if (random.drawBoolean(80)) {
            operations.add(new ScheduleOperation(List.of(target)));
        }
        List<Operation> ends = new ArrayList<>();
        for (int remainingCount = random.drawInt(1, 2); remainingCount > 0; remainingCount--) {
            Transaction transaction = drawTransaction(drawCalls(target), true);
            operations.add(transaction.hold());
            operations.add(drawConcurrentOperation(target));
            ends.add(random.drawInt(0, ends.size()), transaction.end());
        }
        for (Operation end : ends) {
            operations.add(new SleepOperation(random.drawElement(List.of(0, 0, 50, 150, 300))));
            operations.add(end);
        }
        return new CompositeOperation(operations);
    }

    /** Draws a handler's transaction for its own id, which ends before or after the handler. */
    private Operation drawHandlerTransaction() {
        MessageSpec target = messages.drawDueMessage(messages.drawGroup());
        // A timeout of the handler would interrupt the move from a second queue.
        Transaction transaction = drawTransaction(drawCalls(target), false);
        return random.drawBoolean(50)
                ? new InHandlerOperation(target, List.of(transaction.hold(), transaction.end()))
                : new CompositeOperation(List.of(
                        new InHandlerOperation(target, List.of(transaction.hold())),
                        new SleepOperation(random.drawInt(0, 100)),
                        drawConcurrentOperation(target),
                        transaction.end()));
    }

    /** Draws a transaction that schedules a series, or cancels one whose dead occurrences are replayed. */
    private Operation drawSeriesTransaction() {
        MessageSpec series = messages.drawSeries();
        List<Operation> operations = new ArrayList<>();
        CallOperation call = new ScheduleOperation(List.of(series));
        if (random.drawBoolean(60)) {
            operations.addAll(List.of(call, new SleepOperation(random.drawInt(0, 150)), new DeadLetterOperation(true)));
            call = new CancelOperation(series.id(), false);
        }
        Transaction transaction = drawTransaction(List.of(call), true);
        operations.addAll(List.of(
                transaction.hold(),
                new SleepOperation(random.drawInt(0, 150)),
                operationGenerator.get(),
                transaction.end()));
        return new CompositeOperation(operations);
    }

    private Transaction drawTransaction(List<CallOperation> calls, boolean allowsSecondQueue) {
        TransactionResult result = random.drawElement(RESULTS);
        boolean isAbandoned = result == TransactionResult.ABANDONED;
        // The second queue has no consumer that could resolve an abandoned transaction.
        int sourceMessageCount = allowsSecondQueue && !isAbandoned && random.drawBoolean(25) ? random.drawInt(1, 3) : 0;
        List<MessageSpec> sourceMessages = Stream.generate(messages::drawUnaddressedMessage)
                .limit(sourceMessageCount)
                .toList();
        lastNumber++;
        return new Transaction(
                new HoldOperation(lastNumber, isAbandoned ? SHORT_TIMEOUT : LONG_TIMEOUT, calls, sourceMessages),
                new EndTransactionOperation(lastNumber, result));
    }

    private List<CallOperation> drawCalls(MessageSpec target) {
        return Stream.generate(() -> drawCall(target))
                .limit(random.drawInt(1, 4))
                .toList();
    }

    private Operation drawConcurrentOperation(MessageSpec target) {
        return random.drawBoolean(40) ? drawCall(target) : operationGenerator.get();
    }

    private CallOperation drawCall(MessageSpec target) {
        String id = random.drawBoolean(70) ? target.id() : messages.drawRecentId();
        return switch (random.drawInt(1, 5)) {
            case 1 -> new CancelOperation(id, false);
            case 2 -> new RescheduleOperation(id, random.drawInt(-200, 400));
            case 3 ->
                new ScheduleOperation(List.of(drawMessage(target)
                        .id(id)
                        .ifAbsent(random.drawBoolean(25))
                        .maxWaitMillis(random.drawBoolean(15) ? 60 : 0)
                        .build()));
            default -> new ScheduleOperation(List.of(drawMessage(target).build()));
        };
    }

    /** An in-doubt message whose id is in use stays held until it is due, so its delay is never long. */
    private MessageSpec.MessageSpecBuilder drawMessage(MessageSpec target) {
        MessageSpec message = messages.drawMessage();
        return message.toBuilder()
                .group(random.drawBoolean(70) ? target.group() : message.group())
                .offsetMillis(message.offsetMillis() % Behavior.LONG_DELAY_MILLIS);
    }
}
