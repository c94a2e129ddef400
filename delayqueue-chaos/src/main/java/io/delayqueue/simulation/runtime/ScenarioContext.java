package io.delayqueue.simulation.runtime;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueSettings;
import io.delayqueue.ScheduleResult;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.spec.MessageSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import lombok.Getter;
import org.redisson.api.RedissonClient;

/** What the operations of one scenario act on. Only one thread at a time uses it. */
@Getter
public final class ScenarioContext implements AutoCloseable {

    private final RedissonClient redisson;
    private final String keyPrefix;
    private final EventLog log;
    private final SimulatedHandler handler;
    private final Deployment deployment;
    private final DelayQueueEngine producer;
    private final DelayQueueAdmin admin;

    /** The transactions that have not ended, by their number. */
    private final Map<Integer, HeldTransaction> heldTransactions = new HashMap<>();

    /** The messages in the source queue of a move, except held ones. */
    private final List<Event.Scheduled> sourceEvents = new ArrayList<>();

    public ScenarioContext(RedissonClient redisson, String keyPrefix, int partitionCount, EventLog log) {
        this.redisson = redisson;
        this.keyPrefix = keyPrefix;
        this.log = log;
        RedisSettings redisSettings = new RedisSettings(keyPrefix, 0, RedisSettings.DEFAULTS.replicaTimeout(), false);
        this.handler = new SimulatedHandler(log);
        this.deployment = new Deployment(() -> new RedisStore(redisson, redisSettings), log, handler);
        RedisStore store = new RedisStore(redisson, redisSettings);
        this.producer = DelayQueueEngine.builder(store)
                .codec(Deployment.CODEC)
                .defaults(QueueSettings.DEFAULTS.toBuilder()
                        .partitions(partitionCount)
                        .build())
                .build();
        this.admin = new StoreAdmin(store.admin());
    }

    public DelayQueueService getService() {
        return producer.service();
    }

    /** Makes a call, and records the event that {@code eventFactory} creates from its interval and its result. */
    public <T> void recordCall(Supplier<T> call, BiFunction<Interval, T, Event> eventFactory) {
        Timestamp start = log.nextTimestamp();
        T result = call.get();
        log.addEvent(eventFactory.apply(log.endInterval(start), result));
    }

    /** Schedules {@code messages} in one call, and returns a function from the call's interval to their events. */
    public Function<Interval, List<Event.Scheduled>> scheduleMessages(
            DelayQueueService service, String queueCode, List<MessageSpec> messages) {
        messages.forEach(handler::registerMessage);
        // Rounding gives the messages of different calls equal times.
        long baseMillis = System.currentTimeMillis() / 100 * 100;
        List<DelayedMessage> requests = messages.stream()
                .map(message -> toDelayedMessage(message, baseMillis))
                .toList();
        List<ScheduleResult> results = requests.size() == 1
                ? List.of(service.schedule(queueCode, requests.get(0)))
                : service.scheduleAll(queueCode, requests);
        return interval -> createEvents(interval, baseMillis, messages, results);
    }

    /** Repeats the call that scheduled a series with an absolute time, with {@code endTime} added to its rule. */
    public void changeSeriesEnd(Event.Scheduled call, Instant endTime) {
        DelayedMessage message = toDelayedMessage(
                call.message(), call.earliestMillis() - call.message().offsetMillis());
        getService()
                .schedule(
                        Deployment.QUEUE_CODE,
                        message.repeat(message.repeat().orElseThrow().until(endTime)));
    }

    private static List<Event.Scheduled> createEvents(
            Interval interval, long baseMillis, List<MessageSpec> messages, List<ScheduleResult> results) {
        List<Event.Scheduled> events = new ArrayList<>();
        for (int i = 0; i < messages.size(); i++) {
            MessageSpec message = messages.get(i);
            long earliestMillis = message.offsetMillis()
                    + (message.absolute() ? baseMillis : interval.start().millis());
            long latestMillis = message.offsetMillis()
                    + (message.absolute() ? baseMillis : interval.end().millis() + 1);
            events.add(new Event.Scheduled(
                    interval,
                    message,
                    earliestMillis,
                    latestMillis,
                    results.get(i).outcome(),
                    false));
        }
        return events;
    }

    private static DelayedMessage toDelayedMessage(MessageSpec spec, long baseMillis) {
        DelayedMessage message =
                DelayedMessage.of(spec.serial()).id(spec.id()).header(TenantInterceptor.HEADER, spec.tenant());
        message = spec.absolute()
                ? message.at(Instant.ofEpochMilli(baseMillis + spec.offsetMillis()))
                : message.after(Duration.ofMillis(spec.offsetMillis()));
        message = spec.group() == null ? message : message.group(spec.group());
        message = spec.series() == null ? message : message.repeat(spec.series().toRepeat());
        message = spec.expiryMillis() == 0 ? message : message.expireAfter(Duration.ofMillis(spec.expiryMillis()));
        message = spec.maxWaitMillis() == 0 ? message : message.maxWait(Duration.ofMillis(spec.maxWaitMillis()));
        message = spec.retryDelays() == null ? message : message.retryDelays(spec.retryDelays());
        message = spec.hasLongTimeout() ? message.timeout(Duration.ofHours(1)) : message;
        return spec.ifAbsent() ? message.ifAbsent() : message;
    }

    @Override
    public void close() {
        deployment.close();
        producer.close();
    }
}
