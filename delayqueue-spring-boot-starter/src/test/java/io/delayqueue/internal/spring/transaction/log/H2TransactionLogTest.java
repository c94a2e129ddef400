package io.delayqueue.internal.spring.transaction.log;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;

class H2TransactionLogTest {

    @AutoClose
    private static LogDatabase database;

    @BeforeAll
    static void startDatabase() {
        database = LogDatabase.startH2();
    }

    @Nested
    class CrashRecovery extends CrashRecoveryContract {
        CrashRecovery() {
            super(database);
        }
    }

    @Nested
    class Table extends LogTableContract {
        Table() {
            super(database);
        }
    }
}
