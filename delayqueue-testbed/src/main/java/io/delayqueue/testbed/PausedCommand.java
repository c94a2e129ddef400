package io.delayqueue.testbed;

import java.util.concurrent.CountDownLatch;

/**
 * A handle on the command that {@link FaultProxy#pauseNextCommand} or {@link CommitReplyProxy#pauseNextCommit} pauses
 * before it reaches the server. Later commands on the same connection queue behind it. Thread-safe.
 */
public final class PausedCommand {
    private final String commandSubstring;
    private final CountDownLatch resumeLatch = new CountDownLatch(1);
    private volatile boolean paused;
    private volatile boolean replyReceived;

    PausedCommand(String commandSubstring) {
        this.commandSubstring = commandSubstring;
    }

    /** Waits until a client has sent the command. */
    public void awaitPaused() {
        Polling.await("a command containing '" + commandSubstring + "' is paused")
                .until(() -> paused);
    }

    /** Forwards the command, even if its client has disconnected, and waits for the server's reply. */
    public void resumeAndAwaitReply() {
        awaitPaused();
        resume();
        Polling.await("the server replies to the resumed command containing '" + commandSubstring + "'")
                .until(() -> replyReceived);
    }

    String getCommandSubstring() {
        return commandSubstring;
    }

    void pauseUntilResumed() throws InterruptedException {
        paused = true;
        resumeLatch.await();
    }

    void resume() {
        resumeLatch.countDown();
    }

    void markReplyReceived() {
        replyReceived = true;
    }
}
