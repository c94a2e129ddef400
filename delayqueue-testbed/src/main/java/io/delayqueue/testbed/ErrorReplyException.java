package io.delayqueue.testbed;

/** Thrown when Redis returns an error reply to a raw command. The message starts with the text of that reply. */
public final class ErrorReplyException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ErrorReplyException(String message) {
        super(message);
    }
}
