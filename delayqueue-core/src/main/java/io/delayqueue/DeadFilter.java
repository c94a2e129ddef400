package io.delayqueue;

import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.Validation;
import java.time.Instant;
import lombok.Builder;
import org.jspecify.annotations.Nullable;

/**
 * Criteria that select dead letters. A dead letter must match every component that is not null. Build a filter from
 * {@code DeadFilter.ALL.toBuilder()}.
 *
 * @param id the message id
 * @param ref the {@link MessageSummary#ref()} of one dead letter; requires {@code id}
 * @param from the earliest time of dead-lettering, inclusive
 * @param until the latest time of dead-lettering, exclusive
 * @param errorText a substring of the error or its stack trace, 1 to 200 characters; case-insensitive for A to Z
 * @param cause a value of {@link DeadCause#cause()}
 */
@Builder(toBuilder = true, builderMethodName = "")
public record DeadFilter(
        @Nullable String id,
        @Nullable String ref,
        @Nullable Instant from,
        @Nullable Instant until,
        @Nullable String errorText,
        @Nullable String cause) {

    /** Matches every dead letter. */
    public static final DeadFilter ALL = new DeadFilter(null, null, null, null, null, null);

    /** Throws {@link IllegalArgumentException} if a component is malformed or out of range. */
    public DeadFilter {
        if (id != null) {
            Validation.checkId(id);
        }
        if (ref != null && (id == null || !ref.matches("\\d{13}-\\d{12}"))) {
            throw new IllegalArgumentException("The ref must be that of a dead letter and requires an id, but ref is "
                    + LogSanitizer.quote(ref) + " and id is " + (id == null ? "null" : LogSanitizer.quote(id)));
        }
        if (from != null && until != null && from.isAfter(until)) {
            throw new IllegalArgumentException("from must not be after until, but " + from + " is after " + until);
        }
        if (errorText != null && (errorText.isEmpty() || errorText.length() > 200)) {
            throw new IllegalArgumentException(
                    "The errorText must be 1 to 200 characters, but has " + errorText.length());
        }
        if (cause != null && !cause.matches(DeadCause.NONE + "|[0-9a-f]{16}")) {
            throw new IllegalArgumentException(
                    "The cause must be 'none' or 16 hex digits, as returned by deadCauses, but is "
                            + LogSanitizer.quote(cause));
        }
    }

    /** Returns a filter that matches all dead letters with the message id {@code id}. */
    public static DeadFilter ofId(String id) {
        return ALL.toBuilder().id(Validation.checkId(id)).build();
    }
}
