package io.delayqueue.internal.spring.actuator;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a {@link DeadSelection} as one URL-safe token. Replay and purge accept only this token, not individual filter
 * parameters: Actuator ignores a misspelled parameter, and the resulting empty filter would select every dead letter.
 */
final class SelectionTokenCodec {

    private static final List<String> FIELD_NAMES =
            List.of("queue", "count", "id", "ref", "from", "until", "error", "cause");

    private SelectionTokenCodec() {}

    static String encodeSelection(DeadSelection selection) {
        DeadFilter filter = selection.filter();
        return Stream.<@Nullable Object>of(
                        selection.queueCode(),
                        selection.count(),
                        filter.id(),
                        filter.ref(),
                        filter.from(),
                        filter.until(),
                        filter.errorText(),
                        filter.cause())
                .map(part -> Base64.getUrlEncoder()
                        .withoutPadding()
                        .encodeToString(Objects.toString(part, "").getBytes(UTF_8)))
                .collect(Collectors.joining(".", "", ".end"));
    }

    static DeadSelection decodeSelection(String token, boolean showsValues) {
        String[] parts = token.split("\\.", -1);
        String errorMessage = "The parameter 'selection' must be the whole 'selection' returned by dead-count";
        // The ".end" suffix detects a truncated token.
        if (parts.length != FIELD_NAMES.size() + 1 || !parts[FIELD_NAMES.size()].equals("end")) {
            throw new IllegalArgumentException(errorMessage);
        }
        try {
            RequestParameters fields = new RequestParameters(showsValues);
            for (int i = 0; i < FIELD_NAMES.size(); i++) {
                fields.put(
                        FIELD_NAMES.get(i),
                        parts[i].isEmpty()
                                ? null
                                : new String(Base64.getUrlDecoder().decode(parts[i]), UTF_8));
            }
            return new DeadSelection(
                    fields.getRequired("queue"), fields.toDeadFilter(), Long.parseLong(fields.getRequired("count")));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(errorMessage, e);
        }
    }
}
