package io.delayqueue.internal.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * An exception in its stored form: a summary per message, and a stack trace that many messages can share. Both have one
 * section for the exception and one for each cause or suppressed exception.
 *
 * @param summary the exception messages, truncated to 1,000 characters in total
 * @param stack the class names and stack frames, truncated to about 4,000 characters
 * @param fingerprint a hash of {@code stack}; 0 if there is no stack trace
 */
public record SerializedError(String summary, String stack, long fingerprint) {

    private static final int MAX_FIRST_LINE_LENGTH = 300;
    private static final String SECTION_SEPARATOR = "\n\u001e";
    private static final int MAX_SUMMARY_LENGTH = 1000;
    private static final int MAX_STACK_LENGTH = 4000;
    private static final int MAX_CACHE_SIZE = 512;

    /** Formatting frames is most of the cost of a failure, and in a downstream outage all failures share a stack. */
    private static final Map<List<StackSection>, SerializedError> STACK_CACHE = new ConcurrentHashMap<>();

    private record StackSection(String heading, List<StackTraceElement> frames) {}

    /** Creates an error without a stack trace. */
    public static SerializedError of(String error) {
        return new SerializedError(error, "", 0);
    }

    /** Serializes {@code error}, even if its own methods, such as {@code getMessage}, throw. */
    public static SerializedError of(Throwable error) {
        List<Throwables.ThrowableInfo> causes = Throwables.describeChain(error);
        List<StackSection> sections = new ArrayList<>(causes.size());
        StringBuilder summary = new StringBuilder();
        for (Throwables.ThrowableInfo cause : causes) {
            int maxLength = (MAX_SUMMARY_LENGTH - summary.length()) / (causes.size() - sections.size());
            summary.append(sections.isEmpty() ? "" : SECTION_SEPARATOR)
                    .append(LogSanitizer.truncate(cause.prefix() + cause.text(), maxLength)
                            .replace('\u001e', ' '));
            sections.add(new StackSection(cause.prefix() + cause.className(), cause.frames()));
        }
        if (STACK_CACHE.size() >= MAX_CACHE_SIZE) {
            STACK_CACHE.clear();
        }
        SerializedError cachedStack = STACK_CACHE.computeIfAbsent(sections, SerializedError::serializeStack);
        return new SerializedError(summary.toString(), cachedStack.stack, cachedStack.fingerprint);
    }

    /** Combines {@code summary} and {@code stack} in the format of {@code printStackTrace}. Either may be empty. */
    public static String formatStackTrace(String summary, String stack) {
        String[] headings = summary.split(SECTION_SEPARATOR);
        if (stack.isEmpty()) {
            return String.join("\n", headings);
        }
        String[] sectionTexts = stack.split(SECTION_SEPARATOR);
        for (int i = 0; !summary.isEmpty() && i < Math.min(headings.length, sectionTexts.length); i++) {
            int firstFrameIndex = sectionTexts[i].indexOf('\n');
            sectionTexts[i] = headings[i] + (firstFrameIndex < 0 ? "" : sectionTexts[i].substring(firstFrameIndex));
        }
        return String.join("\n", sectionTexts);
    }

    private static SerializedError serializeStack(List<StackSection> sections) {
        List<String> sectionTexts = new ArrayList<>();
        for (int i = 0; i < sections.size(); i++) {
            // The outermost exception and the root cause are the most informative, so they get the most frames.
            boolean isFirstOrLast = i == 0 || i == sections.size() - 1;
            int maxLength = isFirstOrLast ? MAX_STACK_LENGTH / Math.min(sections.size(), 2) : MAX_STACK_LENGTH / 20;
            sectionTexts.add(formatSection(sections.get(i), maxLength));
        }
        String stack = String.join(SECTION_SEPARATOR, sectionTexts);
        UUID hash = UUID.nameUUIDFromBytes(stack.getBytes(UTF_8));
        return new SerializedError("", stack, hash.getMostSignificantBits() ^ hash.getLeastSignificantBits());
    }

    private static String formatSection(StackSection section, int maxLength) {
        StringBuilder text = new StringBuilder(section.heading());
        int frameCount = 0;
        while (frameCount < section.frames().size() && text.length() < maxLength) {
            text.append("\n\tat ").append(section.frames().get(frameCount++));
        }
        return text + (frameCount < section.frames().size() ? "\n\t..." : "");
    }

    /** Returns the first line of {@code error}, truncated for a list, or null if {@code error} is empty. */
    public static @Nullable String getFirstLine(String error) {
        int[] codePoints = error.lines()
                .findFirst()
                .orElse("")
                .codePoints()
                .limit(MAX_FIRST_LINE_LENGTH)
                .toArray();
        return error.isEmpty() ? null : new String(codePoints, 0, codePoints.length);
    }
}
