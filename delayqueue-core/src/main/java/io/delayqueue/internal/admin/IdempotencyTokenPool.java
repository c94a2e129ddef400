package io.delayqueue.internal.admin;

import io.delayqueue.internal.store.IdempotencyToken;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Function;

/**
 * Reuses client ids. The store keeps an idempotency record for each one, so their number must follow the number of
 * concurrent calls and not the total. Thread-safe.
 */
public final class IdempotencyTokenPool {

    /** The next token of each client id that has no call in progress. */
    private final Deque<IdempotencyToken> idleTokens = new ConcurrentLinkedDeque<>();

    /** Calls {@code request} with an unused token. It must not retry with that token after it has returned. */
    public <T> T callWithToken(Function<IdempotencyToken, T> request) {
        IdempotencyToken token = Objects.requireNonNullElseGet(idleTokens.poll(), IdempotencyToken::forNewClient);
        try {
            return request.apply(token);
        } finally {
            idleTokens.push(token.next());
        }
    }
}
