package io.delayqueue.internal.spring.transaction;

import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class PostgresTransactionTest extends DatabaseTransactionContract {

    @BeforeAll
    static void setUpDatabase() {
        startApplication(DatabaseFixture.Product.POSTGRESQL);
    }
}
