package io.delayqueue.sample.reminder;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Optional;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
@RequiredArgsConstructor
class ReminderService implements DelayQueueHandler<String> {

    private static final int MAX_TEXT_LENGTH = 200;

    private final JdbcClient jdbc;
    private final DelayQueueService delayQueue;

    record Reminder(String id, String text, Instant dueAt, boolean sent) {}

    /** Schedules a reminder with the UTC offset that {@code zone} has on the due date, so it is correct across DST. */
    @Transactional
    Reminder createReminder(String text, LocalDateTime localDateTime, ZoneId zone) {
        if (text.length() > MAX_TEXT_LENGTH) {
            throw new IllegalArgumentException("The text must be at most " + MAX_TEXT_LENGTH + " characters");
        }
        String id = UUID.randomUUID().toString();
        Instant dueAt = localDateTime.atZone(zone).toInstant();
        delayQueue.schedule("reminder", DelayedMessage.of(id).id(id).at(dueAt));
        jdbc.sql("insert into reminders (id, text, due_at, sent) values (?, ?, ?, false)")
                .params(id, text, dueAt)
                .update();
        return new Reminder(id, text, dueAt, false);
    }

    @Override
    public String queueCode() {
        return "reminder";
    }

    @Override
    public void execute(String id, Delivery delivery) {
        jdbc.sql("update reminders set sent = true where id = ?").param(id).update();
    }

    Optional<Reminder> findReminder(String id) {
        return jdbc.sql("select id, text, due_at, sent from reminders where id = ?")
                .param(id)
                .query(Reminder.class)
                .optional();
    }
}
