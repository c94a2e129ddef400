package io.delayqueue.internal.store;

import java.security.SecureRandom;
import java.util.Base64;

/**
 * Identifies a request, so that a retry takes effect at most once. A client uses one of two numberings:
 *
 * <ul>
 *   <li>By request, with one in flight at a time. The store records the last {@code sequence} with its result, returns
 *       that result for a retry, and rejects a lower sequence.
 *   <li>By command, for pipelined calls of {@link Partition#write}, as TCP numbers bytes. The store applies commands
 *       only in sequence, so a request that overtakes another has no effect. It keeps the outcomes from {@code
 *       oldestUnacknowledged} on, returns them for a retry however its commands are batched, and rejects a sequence
 *       below them.
 * </ul>
 *
 * @param sequence the number of the request, or of its first command; at least 1
 * @param oldestUnacknowledged the number of the first command whose outcome the client still awaits, or 0 if requests
 *     are numbered. A request that begins with this command needs no predecessor: the client has abandoned that, or the
 *     store has lost it in a failover.
 */
public record IdempotencyToken(String clientId, long sequence, long oldestUnacknowledged) {

    private static final SecureRandom RANDOM = new SecureRandom();

    /** Creates a token that numbers a request. */
    public IdempotencyToken(String clientId, long sequence) {
        this(clientId, sequence, 0);
    }

    /** Returns the first token of a new client with a random id. */
    public static IdempotencyToken forNewClient() {
        byte[] randomBytes = new byte[12];
        RANDOM.nextBytes(randomBytes);
        return new IdempotencyToken(Base64.getUrlEncoder().encodeToString(randomBytes), 1);
    }

    /** Returns whether {@link #sequence} numbers commands instead of requests. */
    public boolean isPipelined() {
        return oldestUnacknowledged > 0;
    }

    /** Returns the token of the same client's next request. */
    public IdempotencyToken next() {
        return new IdempotencyToken(clientId, sequence + 1);
    }

    /** Returns the id of the lease that a claim with this token creates. */
    public String toLeaseId() {
        return clientId + "." + sequence;
    }
}
