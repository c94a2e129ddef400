package io.delayqueue.test.memory;

import io.delayqueue.internal.store.DueTime;

/** A message's effective due time and its requested one. They differ if the requested time was in the past. */
record DueTimes(long dueMillis, long scheduledForMillis) {

    static DueTimes at(long timeMillis) {
        return new DueTimes(timeMillis, timeMillis);
    }

    static DueTimes of(DueTime dueTime, VirtualClock clock) {
        long timeMillis = clock.resolveDueMillis(dueTime);
        return new DueTimes(timeMillis, dueTime.kind() == DueTime.Kind.AT_OR_NOW ? dueTime.millis() : timeMillis);
    }
}
