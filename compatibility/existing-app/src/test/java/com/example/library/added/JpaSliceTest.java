package com.example.library.added;

import static org.assertj.core.api.Assertions.assertThat;

import com.example.library.Book;
import com.example.library.Books;
import io.delayqueue.DelayQueueService;
import io.delayqueue.test.AutoConfigureDelayQueueTester;
import io.delayqueue.test.DelayQueueTester;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.test.context.transaction.TestTransaction;

@DataJpaTest
@AutoConfigureDelayQueueTester
class JpaSliceTest {
    @Test
    void messageIsScheduledOnCommit(
            @Autowired Books books, @Autowired DelayQueueService service, @Autowired DelayQueueTester tester) {
        books.save(new Book("5", "Persuasion"));
        service.schedule("overdue", "5", Duration.ofDays(14));
        assertThat(tester.queue("overdue")).isEmpty();
        TestTransaction.flagForCommit();
        TestTransaction.end();
        assertThat(tester.queue("overdue")).hasWaiting(1);
    }
}
