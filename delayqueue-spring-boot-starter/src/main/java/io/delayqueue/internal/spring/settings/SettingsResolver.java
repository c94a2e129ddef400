package io.delayqueue.internal.spring.settings;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.redis.RedisSettings;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import lombok.extern.slf4j.Slf4j;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Converts {@link DelayQueueProperties} to the validated settings of the engine, the store and each queue. */
@Slf4j
public final class SettingsResolver {

    private final DelayQueueProperties properties;
    private final Binder binder;
    private final Binder environmentVariableBinder;
    private final List<String> environmentVariableNames;
    private final QueueSettings defaultSettings;
    private final RedisSettings redisSettings;
    private final Duration inDoubtAfter;
    private volatile List<String> handledQueueCodes = List.of();
    private volatile Set<String> jobQueueCodes = Set.of();

    /**
     * Parses and validates all properties.
     *
     * @throws DelayQueueSetupException if a value is invalid
     */
    public SettingsResolver(DelayQueueProperties properties, ConfigurableEnvironment environment) {
        this.properties = properties;
        this.binder = Binder.get(environment);
        List<PropertySource<?>> variableSources = environment.getPropertySources().stream()
                .filter(SystemEnvironmentPropertySource.class::isInstance)
                .toList();
        this.environmentVariableBinder = new Binder(ConfigurationPropertySources.from(variableSources));
        this.environmentVariableNames = variableSources.stream()
                .flatMap(source -> Stream.of(((SystemEnvironmentPropertySource) source).getPropertyNames()))
                .toList();
        this.defaultSettings = wrapValidationError(
                "delayqueue.defaults", () -> properties.getDefaults().applyTo(QueueSettings.DEFAULTS));
        this.redisSettings = wrapValidationError(
                "delayqueue",
                () -> new RedisSettings(
                        properties.getKeyPrefix().strip(),
                        properties.getDurability().getReplicas(),
                        PropertyValueParser.parseDuration(
                                "durability.timeout", properties.getDurability().getTimeout()),
                        properties.isAcceptEviction()));
        this.inDoubtAfter = wrapValidationError("delayqueue.transactions", () -> {
            Duration duration = PropertyValueParser.parseDuration(
                    "in-doubt-after", properties.getTransactions().getInDoubtAfter());
            if (duration.compareTo(Duration.ofSeconds(1)) < 0 || duration.compareTo(Duration.ofDays(1)) > 0) {
                throw new IllegalArgumentException("in-doubt-after must be 1s to 1d, but is " + duration);
            }
            return duration;
        });
        properties
                .getQueues()
                .keySet()
                .forEach(queueCode -> resolveQueueSettings(
                        wrapValidationError("delayqueue.queues", () -> Validation.checkQueueCode(queueCode))));
    }

    public DelayQueueProperties getProperties() {
        return properties;
    }

    public RedisSettings getRedisSettings() {
        return redisSettings;
    }

    /** Returns the time after which the messages of a transaction with an unknown outcome are released. */
    public Duration getInDoubtAfter() {
        return inDoubtAfter;
    }

    /** Records the queues of the {@code @Recurring} methods. */
    public void registerJobQueues(Collection<String> queueCodes) {
        jobQueueCodes = Set.copyOf(queueCodes);
    }

    /** Returns the defaults overridden with the properties of {@code queueCode}. A job has no default timeout. */
    public QueueSettings resolveQueueSettings(String queueCode) {
        QueueSettings baseSettings = jobQueueCodes.contains(queueCode)
                ? defaultSettings.toBuilder().timeout(Validation.MAX_DURATION).build()
                : defaultSettings;
        return wrapValidationError(
                "delayqueue.queues[" + queueCode + "]",
                () -> findQueueProperties(queueCode)
                        .map(queueProperties -> queueProperties.applyTo(baseSettings))
                        .orElse(baseSettings));
    }

    /**
     * Returns the properties of {@code queueCode}, without the defaults. If no map key equals the code, a key that
     * matches under relaxed binding is used, because environment variables preserve neither case nor dashes. Relaxed
     * binding is skipped if another handled queue has the same normalized code.
     */
    public Optional<QueueProperties> findQueueProperties(String queueCode) {
        QueueProperties exactMatch = properties.getQueues().get(queueCode);
        String canonicalName = queueCode.toLowerCase(Locale.ROOT).replaceAll("[_.:]", "-");
        boolean ambiguous = handledQueueCodes.stream()
                .anyMatch(otherQueueCode ->
                        !otherQueueCode.equals(queueCode) && isSameNormalizedName(queueCode, otherQueueCode));
        if (ambiguous || !canonicalName.matches("[a-z0-9][a-z0-9-]*")) {
            return Optional.ofNullable(exactMatch);
        }
        if (exactMatch != null) {
            if (!canonicalName.equals(queueCode)) {
                environmentVariableBinder.bind("delayqueue.queues." + canonicalName, Bindable.ofInstance(exactMatch));
            }
            return Optional.of(exactMatch);
        }
        return binder.bind("delayqueue.queues." + canonicalName, QueueProperties.class)
                .map(Optional::of)
                .orElse(Optional.empty());
    }

    /** Records the queues that this application handles, and warns about consumer properties for other queues. */
    public void registerHandledQueues(Collection<String> queueCodes) {
        handledQueueCodes = List.copyOf(queueCodes);
        if (!properties.isConsumersEnabled()) {
            return;
        }
        // The map lacks a queue whose code has several words and appears only in environment variables.
        PropertyNameValidator nameValidator = new PropertyNameValidator();
        Stream.concat(
                        properties.getQueues().keySet().stream().map(List::of),
                        environmentVariableNames.stream().map(nameValidator::findQueueCodes))
                .filter(candidateCodes -> candidateCodes.stream().noneMatch(this::isHandled))
                .flatMap(candidateCodes -> candidateCodes.stream().limit(1))
                .distinct()
                .filter(queueCode -> findQueueProperties(queueCode)
                        .filter(QueueProperties::hasConsumerSettings)
                        .isPresent())
                .forEach(queueCode -> log.warn(
                        "delayqueue.queues.{} has consumer settings, but this application has handlers only for {}",
                        queueCode,
                        queueCodes));
    }

    private boolean isHandled(String configuredQueueCode) {
        return handledQueueCodes.stream().anyMatch(queueCode -> isSameNormalizedName(queueCode, configuredQueueCode));
    }

    private static boolean isSameNormalizedName(String firstName, String secondName) {
        return PropertyNameValidator.normalizeName(firstName).equals(PropertyNameValidator.normalizeName(secondName));
    }

    private static <T> T wrapValidationError(String propertyPrefix, Supplier<T> valueSupplier) {
        try {
            return valueSupplier.get();
        } catch (IllegalArgumentException e) {
            throw new DelayQueueSetupException(
                    "A setting under " + propertyPrefix + " is not valid: " + e.getMessage() + ".",
                    "Correct the value, or remove the property to use the default.");
        }
    }
}
