package io.delayqueue.chaos;

import io.delayqueue.testbed.CommitReplyProxy;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A producer that is to be killed at one step of a commit. Only a step with a request in flight needs a proxy, so the
 * other producers connect directly.
 */
final class ProducerKill implements AutoCloseable {

    final CommitStep step;
    final NodeGroup.Node producer;

    private final @Nullable FaultProxy redisProxy;
    private final @Nullable CommitReplyProxy databaseProxy;
    private @Nullable PausedCommand pausedRequest;

    /** Launches the producer, without waiting for it. */
    ProducerKill(CommitStep step, SpringNodeGroup nodeGroup, RedisServer redis, TestDatabase database)
            throws IOException {
        this.step = step;
        redisProxy =
                step == CommitStep.DURING_HOLD || step == CommitStep.DURING_RELEASE ? FaultProxy.start(redis) : null;
        databaseProxy = step == CommitStep.DURING_COMMIT ? CommitReplyProxy.start(database.server) : null;
        producer = nodeGroup.launchProducer(
                redisProxy == null ? redis.getAddress() : redisProxy.getAddress(),
                databaseProxy == null
                        ? database.server.getJdbcUrl()
                        : database.getProxyJdbcUrl(databaseProxy.getPort()));
    }

    /** Sends SIGKILL as soon as one thread is at the step. The other threads run until then. */
    void killAtStep() {
        if (databaseProxy != null) {
            pausedRequest = databaseProxy.pauseNextCommit();
        } else if (redisProxy != null) {
            String messageId = SpringNodeGroup.suspendThread(
                    producer, step == CommitStep.DURING_HOLD ? CommitStep.BEFORE_HOLD : CommitStep.AFTER_COMMIT);
            pausedRequest = redisProxy.pauseNextCommand(messageId);
            producer.jvm().sendLine(SpringNodeMain.RESUME_THREAD_COMMAND);
        } else {
            SpringNodeGroup.suspendThread(producer, step);
        }
        if (pausedRequest != null) {
            pausedRequest.awaitPaused();
        }
        producer.jvm().kill();
    }

    /** Forwards the request that was in flight at the kill, if any, and waits until its server has executed it. */
    void forwardPausedRequest() {
        if (pausedRequest != null) {
            pausedRequest.resumeAndAwaitReply();
        }
    }

    @Override
    public void close() throws IOException {
        if (redisProxy != null) {
            redisProxy.close();
        }
        if (databaseProxy != null) {
            databaseProxy.close();
        }
    }
}
