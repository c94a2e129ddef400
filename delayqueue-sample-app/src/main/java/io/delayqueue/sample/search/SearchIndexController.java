package io.delayqueue.sample.search;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.ScheduleResult;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import lombok.RequiredArgsConstructor;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
final class SearchIndexController implements DelayQueueHandler<String> {

    private final DelayQueueService delayQueue;
    private final Map<String, IndexEntry> index = new ConcurrentHashMap<>();

    record IndexEntry(String text, int updates) {}

    /** Replaces the document's waiting message, so a burst of edits causes one index update. */
    @PostMapping("/documents/{id}")
    ScheduleResult editDocument(@PathVariable String id, @RequestParam String text) {
        return delayQueue.schedule(
                queueCode(),
                DelayedMessage.of(text).id(id).after(Duration.ofSeconds(5)).maxWait(Duration.ofMinutes(1)));
    }

    @GetMapping("/index/{id}")
    IndexEntry getIndexEntry(@PathVariable String id) {
        return index.getOrDefault(id, new IndexEntry("", 0));
    }

    @Override
    public String queueCode() {
        return "search-index";
    }

    @Override
    public void execute(String text, Delivery delivery) {
        index.merge(
                delivery.id(),
                new IndexEntry(text, 1),
                (existingEntry, initialEntry) -> new IndexEntry(text, existingEntry.updates() + 1));
    }
}
