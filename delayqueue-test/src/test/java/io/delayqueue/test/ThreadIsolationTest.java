package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.slf4j.MDC;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.event.EventListener;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest
@AutoConfigureDelayQueueTester
class ThreadIsolationTest {
    private static final ThreadLocal<String> TENANT = new ThreadLocal<>();
    private static final ThreadLocal<String> INHERITED_TENANT = new InheritableThreadLocal<>();

    @Autowired
    DelayQueueTester tester;

    @Autowired
    DelayQueueService service;

    @Autowired
    Application application;

    record ThreadState(
            String tenant, String inheritedTenant, String mdcTenant, boolean inTransaction, ClassLoader classLoader) {
        static ThreadState capture() {
            return new ThreadState(
                    TENANT.get(),
                    INHERITED_TENANT.get(),
                    MDC.get("tenant"),
                    TransactionSynchronizationManager.isActualTransactionActive(),
                    Thread.currentThread().getContextClassLoader());
        }
    }

    interface Action {
        void run(String caller) throws Exception;
    }

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    @Import({MailHandler.class, ReportHandler.class})
    static class Application {
        volatile Action action = caller -> {};

        @EventListener
        void onDead(DelayQueueEvent.Dead event) throws Exception {
            action.run("listener");
        }
    }

    record MailHandler(Application application) implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return "mail";
        }

        @Override
        public void execute(String payload, Delivery delivery) throws Exception {
            application.action.run("handler");
            if (payload.equals("invalid")) {
                throw new GiveUpException("invalid");
            }
        }

        @Override
        public void onDead(String payload, Delivery delivery, String error) throws Exception {
            application.action.run("onDead");
        }
    }

    record ReportHandler(Application application) implements DelayQueueBatchHandler<String> {
        @Override
        public String queueCode() {
            return "reports";
        }

        @Override
        public void execute(Batch<String> batch) throws Exception {
            application.action.run("batch");
        }
    }

    @AfterEach
    void clearThreadState() {
        TENANT.remove();
        INHERITED_TENANT.remove();
        MDC.clear();
    }

    private static void setTenant(String tenant) {
        TENANT.set(tenant);
        INHERITED_TENANT.set(tenant);
        MDC.put("tenant", tenant);
    }

    @Test
    void callbacksSeeNoStateOfTestThreadOrEarlierCallback(
            @Autowired TransactionTemplate transactionTemplate, @Autowired ApplicationContext context) {
        List<String> callers = new ArrayList<>();
        List<ThreadState> states = new ArrayList<>();
        application.action = caller -> {
            callers.add(caller);
            states.add(ThreadState.capture());
            setTenant(caller);
        };
        service.schedule("mail", "invalid", Duration.ZERO);
        service.schedule("reports", "sales", Duration.ZERO);
        setTenant("acme");
        Thread thread = Thread.currentThread();
        ClassLoader originalClassLoader = thread.getContextClassLoader();
        ClassLoader testClassLoader = new ClassLoader(originalClassLoader) {};
        thread.setContextClassLoader(testClassLoader);
        try {
            transactionTemplate.executeWithoutResult(transaction -> {
                tester.runDue();
                assertThat(ThreadState.capture())
                        .isEqualTo(new ThreadState("acme", "acme", "acme", true, testClassLoader));
            });
        } finally {
            thread.setContextClassLoader(originalClassLoader);
        }
        assertThat(callers).containsExactly("handler", "listener", "onDead", "batch");
        assertThat(states).containsOnly(new ThreadState(null, null, null, false, context.getClassLoader()));
    }

    @Test
    void handlersThatScheduleAndReadClockSeeNoTestStateIn100000Attempts() {
        AtomicInteger cleanAttemptCount = new AtomicInteger();
        Instant end = tester.now().plusSeconds(100_000);
        application.action = caller -> {
            cleanAttemptCount.addAndGet(INHERITED_TENANT.get() == null ? 1 : 0);
            if (tester.now().isBefore(end)) {
                service.schedule("mail", "tea", Duration.ofSeconds(1));
            }
        };
        service.schedule("mail", "tea", Duration.ofSeconds(1));
        setTenant("acme");
        assertThat(tester.advanceTo(end)).isEqualTo(100_000);
        assertThat(cleanAttemptCount).hasValue(100_000);
    }

    @Test
    void messageThatHandlerCommitsRunsInSameCall(@Autowired TransactionTemplate transactionTemplate) {
        application.action = caller -> {
            if (caller.equals("handler")) {
                transactionTemplate.executeWithoutResult(
                        transaction -> service.schedule("reports", "sales", Duration.ZERO));
            }
        };
        service.schedule("mail", "tea", Duration.ZERO);
        assertThat(tester.runDue()).isEqualTo(2);
    }

    @Test
    void interruptReachesHandlerAndStopsClock() {
        Thread testThread = Thread.currentThread();
        AtomicBoolean handlerInterrupted = new AtomicBoolean();
        application.action = caller -> {
            testThread.interrupt();
            try {
                new CountDownLatch(1).await();
            } catch (InterruptedException e) {
                handlerInterrupted.set(true);
            }
        };
        Instant start = tester.now();
        service.schedule("mail", "tea", Duration.ZERO);
        service.schedule("mail", "coffee", Duration.ofMinutes(1));
        assertThatIllegalStateException()
                .isThrownBy(() -> tester.advance(Duration.ofHours(1)))
                .withMessageContaining("interrupted");
        assertThat(Thread.interrupted()).isTrue();
        await().untilTrue(handlerInterrupted);
        assertThat(tester.now()).isEqualTo(start);
        assertThat(tester.queue("mail")).singleWaiting().hasPayload("coffee");
    }

    @Test
    void interruptEndsAdvanceWhileHandlerIgnoresIt() {
        Thread testThread = Thread.currentThread();
        Semaphore handlerRelease = new Semaphore(0);
        application.action = caller -> {
            testThread.interrupt();
            handlerRelease.acquireUninterruptibly();
        };
        service.schedule("mail", "tea", Duration.ZERO);
        try {
            assertThatIllegalStateException().isThrownBy(tester::runDue).withMessageContaining("interrupted");
            assertThat(Thread.interrupted()).isTrue();
            application.action = caller -> {};
            service.schedule("mail", "coffee", Duration.ZERO);
            assertThat(tester.runDue()).isOne();
        } finally {
            handlerRelease.release();
        }
    }
}
