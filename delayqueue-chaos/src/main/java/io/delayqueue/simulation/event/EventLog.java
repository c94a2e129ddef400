package io.delayqueue.simulation.event;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/** The events of one scenario, and their logical clock. Thread-safe. */
public final class EventLog {

    private final List<Event> events = new ArrayList<>();
    private long lastTick;

    public synchronized Timestamp nextTimestamp() {
        lastTick++;
        return new Timestamp(lastTick, System.currentTimeMillis());
    }

    /** Returns the interval from {@code start} until now. */
    public Interval endInterval(Timestamp start) {
        return new Interval(start, nextTimestamp());
    }

    public synchronized void addEvent(Event event) {
        events.add(event);
    }

    /** Adds an event without a duration. */
    public void addInstantEvent(Function<Interval, Event> eventFactory) {
        addEvent(eventFactory.apply(endInterval(nextTimestamp())));
    }

    public synchronized int getEventCount() {
        return events.size();
    }

    /** Returns the events in order of their start. */
    public synchronized List<Event> getEvents() {
        return events.stream()
                .sorted(Comparator.comparingLong(
                        event -> event.interval().start().tick()))
                .toList();
    }
}
