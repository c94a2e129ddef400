package io.delayqueue.internal.spring.listener;

import io.delayqueue.Repeat;
import io.delayqueue.internal.spring.settings.PropertyValueParser;
import io.delayqueue.internal.spring.support.RecurringJob.Rule;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.spring.Recurring;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.springframework.beans.BeansException;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.StringValueResolver;

/**
 * Resolves placeholders and expressions in the attributes of a {@link Recurring} annotation, and parses them. An invalid
 * value causes an {@link IllegalArgumentException} that names the attribute.
 */
record RecurringAttributes(Recurring annotation, StringValueResolver valueResolver) {

    /** Returns the job's rule, or empty if it is suspended with {@link Recurring#OFF}. */
    Optional<Rule> parseRule() {
        String cron = resolveValue("cron", annotation.cron());
        String every = resolveValue("every", annotation.every());
        String fixedDelay = resolveValue("fixedDelay", annotation.fixedDelay());
        List<String> ruleTexts = List.of(cron, every, fixedDelay);
        if (ruleTexts.contains(Recurring.OFF)) {
            return Optional.empty();
        }
        long ruleCount = ruleTexts.stream().filter(text -> !text.isEmpty()).count();
        if (ruleCount != 1) {
            throw new IllegalArgumentException("it must have exactly one of cron, every and fixedDelay, but has "
                    + (ruleCount == 0 ? "none" : ruleCount));
        }
        String zoneName = resolveValue("zone", annotation.zone());
        if (cron.isEmpty() && !zoneName.isEmpty()) {
            throw new IllegalArgumentException(
                    "zone is %s without cron, which is ambiguous: it can mean a local time of day, or an interval of elapsed time. Use cron for the first, or remove zone for the second"
                            .formatted(LogSanitizer.quote(zoneName)));
        }
        Repeat repeat;
        if (!cron.isEmpty()) {
            repeat = Repeat.cron(cron, parseZone(zoneName));
        } else if (!every.isEmpty()) {
            repeat = Repeat.every(PropertyValueParser.parseDuration("every", every));
        } else {
            repeat = Repeat.fixedDelay(PropertyValueParser.parseDuration("fixedDelay", fixedDelay));
        }
        return Optional.of(new Rule(repeat.missed(annotation.missed()), parseInitialDelay()));
    }

    /** Returns the explicit name, or empty if the job has the default one. */
    Optional<String> parseName() {
        return Optional.of(resolveValue("name", annotation.name()))
                .filter(name -> !name.isEmpty())
                .map(name -> Validation.checkName(name, "name"));
    }

    static String createDefaultName(String beanName, String methodName) {
        // The bean name of a nested class contains '$', which is not allowed in a queue code.
        return Validation.checkName(
                (beanName + "." + methodName).replace('$', '.'), "name, which defaults to beanName.methodName,");
    }

    private Duration parseInitialDelay() {
        String text = resolveValue("initialDelay", annotation.initialDelay());
        Duration delay = text.isEmpty() ? Duration.ZERO : PropertyValueParser.parseDuration("initialDelay", text);
        if (delay.isNegative() || delay.compareTo(Validation.MAX_DURATION) > 0) {
            throw new IllegalArgumentException(
                    "initialDelay must be 0s to 100 years, but is " + LogSanitizer.quote(text));
        }
        return delay;
    }

    private static ZoneId parseZone(String zoneName) {
        try {
            return zoneName.isEmpty()
                    ? ZoneOffset.UTC
                    : ZoneId.of(ZoneId.getAvailableZoneIds().stream()
                            .filter(zoneName::equalsIgnoreCase)
                            .findFirst()
                            .orElse(zoneName));
        } catch (DateTimeException e) {
            throw new IllegalArgumentException(
                    "zone must be a name such as Europe/Berlin, or an offset such as +08:00, but is "
                            + LogSanitizer.quote(zoneName),
                    e);
        }
    }

    private String resolveValue(String attributeName, String text) {
        try {
            return Objects.requireNonNullElse(valueResolver.resolveStringValue(text), "")
                    .strip();
        } catch (BeansException e) {
            throw new IllegalArgumentException(
                    "%s is %s, which cannot be evaluated: %s"
                            .formatted(
                                    attributeName,
                                    LogSanitizer.quote(text),
                                    NestedExceptionUtils.getMostSpecificCause(e).getMessage()),
                    e);
        }
    }
}
