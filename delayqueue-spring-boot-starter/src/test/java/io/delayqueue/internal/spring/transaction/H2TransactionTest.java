package io.delayqueue.internal.spring.transaction;

import org.junit.jupiter.api.BeforeAll;

class H2TransactionTest extends DatabaseTransactionContract {

    @BeforeAll
    static void setUpDatabase() {
        startApplication(DatabaseFixture.Product.H2);
    }
}
