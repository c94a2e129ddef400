package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.HeldTransaction;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.List;
import java.util.Objects;

/** Ends the transaction of a {@link HoldOperation}, and then moves what it has scheduled in the second queue. */
record EndTransactionOperation(int number, TransactionResult result) implements Operation {

    @Override
    public void execute(ScenarioContext context) {
        HeldTransaction held =
                Objects.requireNonNull(context.getHeldTransactions().remove(number));
        Timestamp start = context.getLog().nextTimestamp();
        switch (result) {
            case COMMITTED -> held.transaction().release();
            case ROLLED_BACK -> held.transaction().discard();
            case ABANDONED -> held.transaction().leaveInDoubt();
        }
        context.getLog()
                .addEvent(new Event.TransactionEnded(
                        context.getLog().endInterval(start),
                        held.hold(),
                        held.ids(),
                        result,
                        held.timeout().toMillis()));
        if (!held.sourceEvents().isEmpty()) {
            MoveOperation.moveMessages(
                    context, result == TransactionResult.COMMITTED ? held.sourceEvents() : List.of());
        }
    }
}
