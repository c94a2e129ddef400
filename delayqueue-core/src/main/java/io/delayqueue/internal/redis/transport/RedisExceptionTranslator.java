package io.delayqueue.internal.redis.transport;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.util.regex.Pattern;
import org.redisson.RedissonShutdownException;
import org.redisson.client.RedisConnectionException;
import org.redisson.client.RedisNodeNotFoundException;
import org.redisson.client.RedisOutOfMemoryException;
import org.redisson.client.RedisRedirectException;
import org.redisson.client.RedisResponseTimeoutException;
import org.redisson.client.RedisTimeoutException;

/**
 * Translates Redisson's exceptions into a {@link StoreException}, which states whether a retry can succeed and whether
 * the script may have executed.
 */
public final class RedisExceptionTranslator {

    // Not anchored, since Redis 6 embeds these codes in the text of a script error.
    private static final Pattern TRANSIENT_REJECTION = Pattern.compile(
            "\\b(READONLY|LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|MISCONF|NOSCRIPT|MOVED)\\b");
    private static final Pattern PERMANENT_REJECTION = Pattern.compile("^(NOAUTH|WRONGPASS|NOPERM|CROSSSLOT)\\b");
    // Proxies also report transient errors as ERR, with arbitrary text, so only these errors count as permanent.
    private static final Pattern BAD_REQUEST =
            Pattern.compile("^WRONGTYPE|^ERR\\b.*(?i:script|unknown command|protocol error)", Pattern.DOTALL);
    // Transient script errors during a slot migration or a Cluster outage, which BAD_REQUEST could also match.
    private static final Pattern TRANSIENT_CLUSTER_ERROR =
            Pattern.compile("non local key|during rehashing of slot|cluster is down");
    // What a demoted master replies: as a replica, while it synchronizes, or while it is cut off from its replicas.
    private static final Pattern DEMOTED_MASTER = Pattern.compile(
            "\\b(READONLY|MASTERDOWN|LOADING|NOREPLICAS|UNBLOCKED)\\b|WAIT cannot be used with (replica|slave)");
    // Redisson appends the command and its arguments, which can contain payloads.
    private static final Pattern COMMAND_DUMP =
            Pattern.compile("[.,]? (channel|command|params|data): .*", Pattern.DOTALL);

    private RedisExceptionTranslator() {}

    static boolean isNoScript(Throwable error) {
        return String.valueOf(StoreException.unwrap(error).getMessage()).startsWith("NOSCRIPT");
    }

    /** Returns whether the ACL denied the request itself, so that no script has started. */
    static boolean isDenied(Throwable error) {
        return String.valueOf(StoreException.unwrap(error).getMessage()).startsWith("NOPERM");
    }

    static boolean indicatesDemotedMaster(StoreException failure) {
        return DEMOTED_MASTER.matcher(String.valueOf(failure.getMessage())).find();
    }

    /** Returns whether Redis rejected the request because it has reached {@code maxmemory}. */
    public static boolean isOutOfMemory(StoreException failure) {
        return failure.getCause() instanceof RedisOutOfMemoryException;
    }

    public static StoreException translate(Throwable error) {
        Throwable cause = StoreException.unwrap(error);
        if (cause instanceof StoreException storeException) {
            return storeException;
        }
        String errorText =
                COMMAND_DUMP.matcher(String.valueOf(cause.getMessage())).replaceFirst("");
        String message = isConnectFailure(cause)
                ? "Cannot connect to Redis: " + cause.getCause()
                : cause.getClass().getSimpleName() + ": " + errorText;
        if (cause instanceof RedissonShutdownException) {
            return new StoreException(Kind.PERMANENT, true, message, cause);
        }
        if (cause instanceof RedisOutOfMemoryException
                || PERMANENT_REJECTION.matcher(errorText).find()) {
            return new StoreException(Kind.PERMANENT, false, message, cause);
        }
        if (isFailureBeforeSend(cause) || TRANSIENT_REJECTION.matcher(errorText).find()) {
            return new StoreException(Kind.TRANSIENT, false, message, cause);
        }
        boolean isPermanent = BAD_REQUEST.matcher(errorText).find()
                && !TRANSIENT_CLUSTER_ERROR.matcher(errorText).find();
        return new StoreException(isPermanent ? Kind.PERMANENT : Kind.TRANSIENT, true, message, cause);
    }

    /** Translates an error of the connect or the handshake, before which no request is sent. */
    static StoreException translateConnectFailure(Throwable error) {
        StoreException failure = translate(error);
        Throwable cause = StoreException.unwrap(error);
        String prefix = isConnectFailure(cause) ? "" : "Cannot connect to Redis: ";
        // Redisson also shuts down its client for a single server, such as the former master after a failover.
        Kind kind = cause instanceof RedissonShutdownException ? Kind.TRANSIENT : failure.getKind();
        return new StoreException(kind, false, prefix + failure.getMessage(), failure.getCause());
    }

    /** Checks the cause, since Redisson wraps these in a generic "unexpected exception". */
    private static boolean isConnectFailure(Throwable error) {
        Throwable cause = error.getCause();
        return cause instanceof ConnectException
                || cause instanceof NoRouteToHostException
                || cause instanceof UnknownHostException;
    }

    private static boolean isFailureBeforeSend(Throwable cause) {
        return cause instanceof RedisConnectionException
                || isConnectFailure(cause)
                || cause instanceof RedisRedirectException
                || cause instanceof RedisNodeNotFoundException
                || (cause instanceof RedisTimeoutException && !(cause instanceof RedisResponseTimeoutException));
    }
}
