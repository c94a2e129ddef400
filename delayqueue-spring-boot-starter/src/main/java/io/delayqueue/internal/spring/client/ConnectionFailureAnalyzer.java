package io.delayqueue.internal.spring.client;

import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.redisson.client.RedisConnectionException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.NestedExceptionUtils;

/** Reports a Redis connection failure at start-up as a short description and action instead of a stack trace. */
final class ConnectionFailureAnalyzer extends AbstractFailureAnalyzer<RedisConnectionException> {

    private static final Pattern AUTH_ERROR_PATTERN =
            Pattern.compile("^(NOAUTH|WRONGPASS|ERR AUTH|ERR invalid password)");
    private static final Pattern COMMAND_DETAILS_PATTERN =
            Pattern.compile("[.,]? (channel|command|params|data): .*", Pattern.DOTALL);

    @Override
    protected FailureAnalysis analyze(Throwable rootFailure, RedisConnectionException failure) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        String details = "%n%n    %s".formatted(getSanitizedMessage(failure))
                + (cause.equals(failure) ? "" : "%n    %s".formatted(getSanitizedMessage(cause)));
        if (AUTH_ERROR_PATTERN.matcher(getSanitizedMessage(cause)).find()) {
            return new FailureAnalysis(
                    "Redis refused the user name or password." + details,
                    "Correct spring.data.redis.username and password. If spring.data.redis.url is set, they must be in"
                            + " that URL.",
                    failure);
        }
        if (findCause(failure, SSLException.class) != null) {
            return new FailureAnalysis(
                    "The TLS connection to Redis failed." + details,
                    "Check that this port accepts TLS, and that spring.data.redis.ssl.bundle trusts its certificate.",
                    failure);
        }
        return new FailureAnalysis(
                "The application cannot connect to Redis." + details,
                "Start Redis, or correct its address, database and TLS settings under spring.data.redis.",
                failure);
    }

    private static String getSanitizedMessage(Throwable error) {
        return COMMAND_DETAILS_PATTERN
                .matcher(error.getMessage() == null ? error.toString() : error.getMessage())
                .replaceFirst("");
    }
}
