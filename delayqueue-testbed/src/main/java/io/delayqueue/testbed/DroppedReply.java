package io.delayqueue.testbed;

/** A handle on the reply that {@link FaultProxy#dropNextReply} drops. Thread-safe. */
public final class DroppedReply {
    private final String commandSubstring;
    private volatile boolean dropped;

    DroppedReply(String commandSubstring) {
        this.commandSubstring = commandSubstring;
    }

    public boolean isDropped() {
        return dropped;
    }

    /** Waits until Redis has executed the command and the proxy has dropped its reply. */
    public void awaitDropped() {
        Polling.await("the reply to a command containing '" + commandSubstring + "' is dropped")
                .until(this::isDropped);
    }

    String getCommandSubstring() {
        return commandSubstring;
    }

    void markDropped() {
        dropped = true;
    }
}
