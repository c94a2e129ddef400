package io.delayqueue.sample.report;

import io.delayqueue.Delivery;
import io.delayqueue.spring.Recurring;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
final class NightlyReportController {

    private static final String ZONE = "Europe/Berlin";

    private final JdbcClient jdbc;
    private final Map<LocalDate, Long> orderCountsByDate = new ConcurrentSkipListMap<>();

    /**
     * Takes the date from {@code scheduledFor}, so a late or redelivered occurrence writes the report of the same date.
     */
    @Recurring(name = "nightly-report", cron = "${report.cron:0 30 2 * * *}", zone = ZONE)
    void writeReport(Delivery delivery) {
        LocalDate reportDate = LocalDate.ofInstant(delivery.scheduledFor(), ZoneId.of(ZONE));
        orderCountsByDate.put(
                reportDate,
                jdbc.sql("select count(*) from orders").query(Long.class).single());
    }

    @GetMapping("/reports")
    Map<LocalDate, Long> getReports() {
        return orderCountsByDate;
    }
}
