package io.delayqueue.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Short runs of the fault harness with a database. Six kills cover every {@link CommitStep}. */
@Tag("slow")
class DatabaseRunTest {

    private static final int COMMIT_COUNT = 2000;

    @ParameterizedTest(name = "{0}, ordered {1}, log {2}, {3} kills")
    @CsvSource({
        "POSTGRES, false, true, 6",
        "MARIADB, false, true, 6",
        "POSTGRES, false, false, 6",
        "POSTGRES, true, false, 0"
    })
    void deliveriesMatchCommittedRows(
            TestDatabase.Product product, boolean isOrdered, boolean hasLog, int killCount, @TempDir Path directory)
            throws Exception {
        TestReport report = new TestReport();

        DatabaseRun.executePlan(
                new DatabasePlan(product, isOrdered, hasLog, COMMIT_COUNT, killCount), directory, report);

        assertThat(report.getViolations()).as("%s", report).isEmpty();
        assertThat(report.getAcceptedCount()).isGreaterThanOrEqualTo(COMMIT_COUNT);
    }
}
