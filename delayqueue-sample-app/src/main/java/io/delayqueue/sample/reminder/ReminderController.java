package io.delayqueue.sample.reminder;

import io.delayqueue.sample.reminder.ReminderService.Reminder;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import lombok.RequiredArgsConstructor;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
@RequiredArgsConstructor
final class ReminderController {

    private final ReminderService reminderService;

    @PostMapping("/reminders")
    Reminder createReminder(@RequestParam String text, @RequestParam String at, @RequestParam ZoneId zone) {
        return reminderService.createReminder(text, parseLocalDateTime(at), zone);
    }

    @GetMapping("/reminders/{id}")
    Reminder getReminder(@PathVariable String id) {
        return reminderService
                .findReminder(id)
                .orElseThrow(
                        () -> new ResponseStatusException(HttpStatus.NOT_FOUND, "There is no reminder with this id."));
    }

    // Parsed here because Spring's ISO format would accept a UTC offset and then ignore it.
    private static LocalDateTime parseLocalDateTime(String text) {
        try {
            return LocalDateTime.parse(text.strip().replace(' ', 'T'));
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "at: '" + text + "' is not a local date and time, such as 2030-07-01T09:00.", e);
        }
    }
}
