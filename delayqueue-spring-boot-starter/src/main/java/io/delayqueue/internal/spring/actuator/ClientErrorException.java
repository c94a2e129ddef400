package io.delayqueue.internal.spring.actuator;

/** Rejects an endpoint request with the HTTP 4xx {@code status}. The message is returned to the client. */
final class ClientErrorException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    final int status;

    ClientErrorException(int status, String message) {
        super(message, null, false, false);
        this.status = status;
    }
}
