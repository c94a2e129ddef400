package io.delayqueue.internal.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.WriteCommand;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Pins the coalesced form of recurring and debounced messages. {@code ChangeCoalescerModelTest} checks that the forms
 * are equivalent to the original commands.
 */
class ChangeCoalescerTest {

    /** A command's index is both its due time and its payload. Expected commands are written "kind@due/payload". */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cancel plain                     | CANCEL@0 SCHEDULE@1/1
            cancel daily                     | CANCEL@0 SCHEDULE@1/1
            cancel debounced                 | CANCEL@0 SCHEDULE@1/1
            cancel dailyIfAbsent             | CANCEL@0 SCHEDULE@1/1
            plain daily                      | CANCEL_PRIMARY@0 SCHEDULE@1/1
            plain debounced                  | CANCEL_PRIMARY@0 SCHEDULE@1/1
            hourly daily                     | SCHEDULE@0/0 SCHEDULE@1/1
            daily daily                      | SCHEDULE@0/1
            daily reschedule reschedule daily | SCHEDULE@0/3 RESCHEDULE@2
            reschedule daily                 | RESCHEDULE@0 SCHEDULE@1/1
            cancel daily plain               | CANCEL@0 SCHEDULE@2/2
            debounced reschedule debounced   | SCHEDULE@2/2
            debounced reschedule debounced reschedule debounced | SCHEDULE@4/4
            daily dailyInGroup               | SCHEDULE@0/0 SCHEDULE@1/1
            cancel debounced debounced       | CANCEL@0 SCHEDULE@2/2
            daily cancel reschedule          | CANCEL@0
            """)
    void retainsCommandsThatDetermineDueTime(String operations, String expected) {
        List<WriteCommand> coalescedCommands = new ArrayList<>();
        String[] operationNames = operations.split(" ");
        for (int i = 0; i < operationNames.length; i++) {
            ChangeCoalescer.coalesce(coalescedCommands, createCommand(operationNames[i], i));
        }

        assertThat(coalescedCommands).map(ChangeCoalescerTest::formatCommand).containsExactly(expected.split(" "));
    }

    private static WriteCommand createCommand(String operationName, int index) {
        DueTime dueTime = DueTime.atEvenIfPast(index);
        MessageBody body = new MessageBody(Map.of(), Integer.toString(index).getBytes(UTF_8));
        return switch (operationName) {
            case "cancel" -> WriteCommand.cancel("id");
            case "reschedule" -> WriteCommand.reschedule("id", dueTime);
            case "plain" -> WriteCommand.schedule("id", dueTime, body);
            case "debounced" ->
                WriteCommand.schedule(
                        "id", dueTime, body.withOptions(MessageOptions.NONE.withMaxWait(Duration.ofMinutes(1))));
            case "dailyIfAbsent" -> createCommand("daily", index).withKind(WriteCommand.Kind.IF_ABSENT);
            case "dailyInGroup" -> {
                MessageBody dailyBody = createCommand("daily", index).body();
                yield WriteCommand.schedule(
                        "id", dueTime, dailyBody.withOptions(dailyBody.options().withGroup("g")));
            }
            default -> {
                SerializedRecurrence series = new SerializedRecurrence(operationName.getBytes(UTF_8), new byte[9]);
                yield WriteCommand.schedule("id", dueTime, body.withOptions(MessageOptions.NONE.withSeries(series)));
            }
        };
    }

    private static String formatCommand(WriteCommand command) {
        MessageBody body = command.body();
        return command.kind() + "@" + command.dueTime().millis()
                + (body == null ? "" : "/" + new String(body.payload(), UTF_8));
    }
}
