package io.delayqueue.sample.trial;

import io.delayqueue.TypedQueue;
import io.delayqueue.sample.trial.TrialEvent.Ended;
import io.delayqueue.sample.trial.TrialEvent.EndsSoon;
import io.delayqueue.sample.trial.TrialEvent.Welcome;
import io.delayqueue.spring.DelayQueueListener;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
class TrialController {

    private static final int MAX_NAME_LENGTH = 100;

    private final JdbcClient jdbc;
    private final TypedQueue<TrialEvent> events;

    record Trial(String id, List<String> mails) {}

    @PostMapping("/trials")
    @Transactional
    Trial startTrial(@RequestParam String name) {
        if (name.length() > MAX_NAME_LENGTH) {
            throw new IllegalArgumentException("The name must be at most " + MAX_NAME_LENGTH + " characters");
        }
        String id = UUID.randomUUID().toString();
        events.schedule(new Welcome(id, name), Duration.ZERO);
        events.schedule(new EndsSoon(id, 3), Duration.ofDays(11));
        events.schedule(new Ended(id), Duration.ofDays(14));
        return getTrial(id);
    }

    @DelayQueueListener("trial")
    void handleEvent(TrialEvent event) {
        if (event instanceof Welcome welcome) {
            sendMail(event, "Welcome, " + welcome.name());
        } else if (event instanceof EndsSoon endsSoon) {
            sendMail(event, "Your trial ends in " + endsSoon.daysLeft() + " days");
        } else {
            sendMail(event, "Your trial has ended");
        }
    }

    @GetMapping("/trials/{id}")
    Trial getTrial(@PathVariable String id) {
        return new Trial(
                id,
                jdbc.sql("select text from mails where trial_id = ? order by number")
                        .param(id)
                        .query((resultSet, rowIndex) -> resultSet.getString("text"))
                        .list());
    }

    private void sendMail(TrialEvent event, String text) {
        jdbc.sql("merge into mails (trial_id, text) key (trial_id, text) values (?, ?)")
                .params(event.trialId(), text)
                .update();
    }
}
