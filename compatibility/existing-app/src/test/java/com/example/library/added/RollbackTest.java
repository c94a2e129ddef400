package com.example.library.added;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.example.library.Book;
import com.example.library.Books;
import com.example.library.TestRedis;
import io.delayqueue.DelayQueueService;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.test.AutoConfigureDelayQueueTester;
import io.delayqueue.test.DelayQueueTester;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Import;
import org.springframework.transaction.annotation.Transactional;

@SpringBootTest(properties = "delayqueue.defaults.retry-delays=none")
@AutoConfigureDelayQueueTester
@Import(RollbackTest.BookImporter.class)
class RollbackTest extends TestRedis {
    @Autowired
    private Books books;

    static class BookImporter {
        private final Books books;

        BookImporter(Books books) {
            this.books = books;
        }

        @DelayQueueListener("book-import")
        @Transactional
        public void importBook(String isbn) throws IOException {
            books.saveAndFlush(new Book(isbn, "Untitled"));
            throw new IOException("cover not found");
        }
    }

    @Test
    void checkedExceptionRollsBackAttempt(@Autowired DelayQueueService service, @Autowired DelayQueueTester tester) {
        service.schedule("book-import", "from-queue", Duration.ZERO);
        tester.runDue();

        assertThat(tester.dead("book-import").get(0).error()).contains("cover not found");
        assertThat(books.existsById("from-queue")).isFalse();
    }

    @Test
    void checkedExceptionCommitsCallByApplication(@Autowired BookImporter importer) {
        assertThatIOException().isThrownBy(() -> importer.importBook("from-application"));

        assertThat(books.existsById("from-application")).isTrue();
    }
}
