package io.delayqueue.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Tests releases that linger for the next hold. The JDK's shared delay thread is blocked, as an application's stage can
 * block it, so that no timer ends the linger period.
 */
class LingeringReleaseTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    static final FaultProxy PROXY = FaultProxy.start(REDIS);

    private final String queueCode = UUID.randomUUID().toString();
    private final Semaphore delayThreadPermit = new Semaphore(0);
    private volatile boolean delayThreadBlocked;

    @AutoClose
    private final DelayQueueEngine engine =
            DelayQueueEngine.builder(new RedisStore(PROXY.getClient())).build();

    @AutoClose
    private final DelayQueueEngine otherEngine =
            DelayQueueEngine.builder(new RedisStore(REDIS.getClient())).build();

    @BeforeEach
    void enableLinger() {
        DelayQueueTransaction transaction = holdMessage("first");
        otherEngine.count(queueCode);
        DelayScheduler.SYSTEM.schedule(0, this::blockDelayThread);
        await().atMost(RecordingHandler.TIMEOUT).until(() -> delayThreadBlocked);
        PausedCommand pausedRelease = PROXY.pauseNextCommand(queueCode);
        transaction.release();
        pausedRelease.awaitPaused();
        // An awaited write within the round trip of a release makes the next releases linger.
        CompletableFuture<?> cancel = engine.service().cancelAsync(queueCode, "first");
        pausedRelease.resumeAndAwaitReply();
        cancel.join();
    }

    @AfterEach
    void unblockDelayThread() {
        delayThreadPermit.release();
    }

    private void blockDelayThread() {
        delayThreadBlocked = true;
        try {
            boolean unused = delayThreadPermit.tryAcquire(10, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        delayThreadBlocked = false;
    }

    private DelayQueueTransaction holdMessage(String id) {
        DelayQueueTransaction transaction = engine.transaction(Duration.ofHours(1));
        transaction.schedule(queueCode, DelayedMessage.of(id).id(id));
        transaction.hold();
        return transaction;
    }

    private long countWaitingFromAnotherThread() {
        return CompletableFuture.supplyAsync(() -> otherEngine.count(queueCode), task -> new Thread(task).start())
                .join()
                .waiting();
    }

    @Test
    void releaseIsSentWithNextHold() {
        for (int i = 0; i < 10; i++) {
            holdMessage("id" + i).release();

            assertThat(countWaitingFromAnotherThread()).isEqualTo(i);
        }
    }

    @Test
    void readAfterCommitSendsRelease() {
        holdMessage("a").release();

        assertThat(engine.service().find(queueCode, "a")).isPresent();

        assertThat(delayThreadBlocked).isTrue();
    }

    @Test
    void closeSendsRelease() {
        holdMessage("a").release();

        engine.close();

        assertThat(countWaitingFromAnotherThread()).isOne();
        assertThat(delayThreadBlocked).isTrue();
    }

    @Test
    void timerSendsReleaseAfterConnectionLoss() {
        holdMessage("a").release();
        PROXY.closeConnections();

        unblockDelayThread();

        await().atMost(RecordingHandler.TIMEOUT).until(() -> countWaitingFromAnotherThread() == 1);
    }
}
