package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A message does not start before an earlier one of its group is finished, if that one was stored before the claim. The
 * order is that of the requested times, then of the calls. A replay, a move and a replacement keep it. A
 * transaction's message is stored by its hold.
 */
final class GroupOrderRule implements Rule {

    /** A lifetime with its position in the group. */
    private record Entry(Lifetime lifetime, long timeMillis) {}

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (List<Lifetime> group : history.getOrderedGroups()) {
            List<Entry> entries = listEntries(history, group);
            for (Entry earlier : entries) {
                List<Execution> executions = earlier.lifetime().executions();
                Execution last = executions.get(executions.size() - 1);
                for (Entry later : entries) {
                    Execution first = later.lifetime().executions().get(0);
                    if (hasEarlierPosition(earlier, later)
                            && wasStoredBeforeClaim(earlier.lifetime(), later.lifetime())
                            && first.interval().startsBefore(last.interval())) {
                        reporter.reportViolation(
                                first.id() + " overtook " + last.id() + " in group " + first.group(), first, last);
                    }
                }
            }
        }
    }

    /**
     * Omits messages whose position the caller cannot know: series, debounced, rescheduled and conditional ones, and
     * in-doubt ones that may have waited for their id.
     */
    private static List<Entry> listEntries(History history, List<Lifetime> group) {
        Map<Integer, Long> timesBySerial = new HashMap<>();
        Set<Integer> omittedSerials = new HashSet<>();
        List<Entry> entries = new ArrayList<>();
        for (Lifetime lifetime : group) {
            MessageSpec message = lifetime.getMessage();

            boolean mayWaitForId =
                    history.getTransactions().hasResult(lifetime.getOrigin(), TransactionResult.ABANDONED)
                            && history.hasOtherMessage(message);
            if (!lifetime.reschedules().isEmpty()
                    || lifetime.duplication() != null
                    || lifetime.conditional()
                    || mayWaitForId) {
                omittedSerials.add(message.serial());
            }
            if (!lifetime.isSeries()
                    && message.maxWaitMillis() == 0
                    && !omittedSerials.contains(message.serial())
                    && !lifetime.executions().isEmpty()) {
                entries.add(new Entry(
                        lifetime,
                        timesBySerial.computeIfAbsent(
                                message.serial(),
                                serial -> lifetime.executions().get(0).scheduledForMillis())));
            }
        }
        return entries;
    }

    private static boolean hasEarlierPosition(Entry entry, Entry other) {
        Event.Scheduled call = entry.lifetime().scheduled();
        Event.Scheduled otherCall = other.lifetime().scheduled();
        // Calls have an order only within one queue.
        boolean isSameQueue = call.interval().equals(otherCall.interval()) || (!call.moved() && !otherCall.moved());
        return entry.timeMillis() < other.timeMillis()
                || (entry.timeMillis() == other.timeMillis()
                        && isSameQueue
                        && call.message().serial() < otherCall.message().serial());
    }

    /** A call with few messages stores them in one script. */
    private static boolean wasStoredBeforeClaim(Lifetime stored, Lifetime claimed) {
        Interval storeCall = stored.getOrigin().interval();
        return !claimed.getOrigin().interval().startsBefore(storeCall)
                || storeCall.end().millis()
                        < claimed.getEarliestClaimMillis(claimed.getSteps().get(0));
    }
}
