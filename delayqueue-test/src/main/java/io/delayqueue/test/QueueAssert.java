package io.delayqueue.test;

import io.delayqueue.internal.support.LogSanitizer;
import java.util.List;
import org.assertj.core.api.AbstractAssert;

/** AssertJ assertions on a queue, from {@code assertThat(tester.queue(code))}. A failure lists the queue's messages. */
public final class QueueAssert extends AbstractAssert<QueueAssert, String> {
    private static final int MAX_LISTED_MESSAGES = 20;

    private final DelayQueueTester tester;

    QueueAssert(String queueCode, DelayQueueTester tester) {
        super(queueCode, QueueAssert.class);
        this.tester = tester;
    }

    /** Verifies that the queue has no waiting message and no dead letter. */
    public QueueAssert isEmpty() {
        return hasWaiting(0).hasDead(0);
    }

    /** Verifies that exactly {@code count} messages are waiting. */
    public QueueAssert hasWaiting(int count) {
        return assertCondition(tester.waiting(actual).size() == count, formatCount(count, "waiting message"));
    }

    /** Verifies that there are exactly {@code count} dead letters. */
    public QueueAssert hasDead(int count) {
        return assertCondition(tester.dead(actual).size() == count, formatCount(count, "dead letter"));
    }

    /** Verifies that no message with this id is waiting. */
    public QueueAssert hasNoWaiting(String id) {
        return assertCondition(
                filterById(tester.waiting(actual), id).isEmpty(), "no waiting message " + LogSanitizer.quote(id));
    }

    /** Verifies that a message with this id is waiting, and returns the assertions for it. */
    public MessageAssert waiting(String id) {
        return assertOnLastMessage(
                filterById(tester.waiting(actual), id), "a waiting message " + LogSanitizer.quote(id));
    }

    /** Verifies that exactly one message is waiting, and returns the assertions for it. */
    public MessageAssert singleWaiting() {
        return hasWaiting(1).assertOnLastMessage(tester.waiting(actual), "1 waiting message");
    }

    /** Verifies that a dead letter has this id, and returns the assertions for the newest one. */
    public MessageAssert dead(String id) {
        return assertOnLastMessage(filterById(tester.dead(actual), id), "a dead letter " + LogSanitizer.quote(id));
    }

    /** Verifies that there is exactly one dead letter, and returns the assertions for it. */
    public MessageAssert singleDead() {
        return hasDead(1).assertOnLastMessage(tester.dead(actual), "1 dead letter");
    }

    private MessageAssert assertOnLastMessage(List<QueuedMessage> messages, String expected) {
        assertCondition(!messages.isEmpty(), expected);
        return new MessageAssert(messages.get(messages.size() - 1), actual, tester.now());
    }

    private QueueAssert assertCondition(boolean condition, String expected) {
        if (!condition) {
            throw failure(
                    "Expected queue '%s' to have %s, but at %s it has%n  waiting: %s%n  dead: %s",
                    actual,
                    expected,
                    tester.now(),
                    formatMessages(tester.waiting(actual)),
                    formatMessages(tester.dead(actual)));
        }
        return this;
    }

    private static List<QueuedMessage> filterById(List<QueuedMessage> messages, String id) {
        return messages.stream().filter(message -> message.id().equals(id)).toList();
    }

    private static String formatCount(int count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    private static String formatMessages(List<QueuedMessage> messages) {
        return messages.size() + " " + messages.subList(0, Math.min(messages.size(), MAX_LISTED_MESSAGES));
    }
}
