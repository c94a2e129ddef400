package io.delayqueue.internal.spring.settings;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.feed.FeedSettings;
import io.delayqueue.internal.feed.redisson.RedissonCodecs;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.Codec;
import org.springframework.beans.factory.BeanFactory;

/** Converts {@link FeedProperties} to {@link FeedSettings}. The constructor validates those of every queue. */
public final class FeedSettingsResolver {

    private final SettingsResolver settingsResolver;
    private final BeanFactory beanFactory;

    public FeedSettingsResolver(SettingsResolver settingsResolver, BeanFactory beanFactory) {
        this.settingsResolver = settingsResolver;
        this.beanFactory = beanFactory;
        FeedProperties defaults = settingsResolver.getProperties().getDefaults().getFeeds();
        if (defaults.getList().getKey() != null
                || defaults.getSortedSet().getKey() != null
                || defaults.getKeyExpiry().getPrefix() != null) {
            throw new DelayQueueSetupException(
                    "A feed's key or prefix under delayqueue.defaults would feed every queue from one source.",
                    "Move it to delayqueue.queues.<code>.feeds.");
        }
        mergeWithDefaults("delayqueue.defaults", defaults);
        settingsResolver.getProperties().getQueues().keySet().forEach(this::resolveFeedSettings);
    }

    public FeedSettings resolveFeedSettings(String queueCode) {
        FeedProperties feedProperties = settingsResolver
                .findQueueProperties(queueCode)
                .map(QueueProperties::getFeeds)
                .orElseGet(FeedProperties::new);
        return mergeWithDefaults("delayqueue.queues[" + queueCode + "]", feedProperties);
    }

    private FeedSettings mergeWithDefaults(String propertyPrefix, FeedProperties feedProperties) {
        FeedProperties defaults = settingsResolver.getProperties().getDefaults().getFeeds();
        Function<Function<FeedProperties, @Nullable Boolean>, Boolean> flagResolver = getter ->
                Boolean.TRUE.equals(getter.apply(getter.apply(feedProperties) != null ? feedProperties : defaults));
        String codecName =
                stripToNull((stripToNull(feedProperties.getRedisson().getCodec()) != null ? feedProperties : defaults)
                        .getRedisson()
                        .getCodec());
        try {
            return new FeedSettings(
                    flagResolver.apply(feeds -> feeds.getRedisson().getEnabled()),
                    codecName == null ? null : resolveCodec(codecName),
                    stripToNull(feedProperties.getList().getKey()),
                    stripToNull(feedProperties.getSortedSet().getKey()),
                    stripToNull(feedProperties.getKeyExpiry().getPrefix()),
                    flagResolver.apply(feeds -> feeds.getKeyExpiry().getConfigureRedis()));
        } catch (IllegalArgumentException e) {
            throw new DelayQueueSetupException(
                    "A setting under " + propertyPrefix + ".feeds is not valid: " + e.getMessage() + ".",
                    "Correct the value, or remove the property.");
        }
    }

    private Codec resolveCodec(String name) {
        return beanFactory.containsBean(name)
                ? beanFactory.getBean(name, Codec.class)
                : RedissonCodecs.createCodec(name);
    }

    /** Maps a blank value to null, so that a profile or an environment variable can unset a property. */
    private static @Nullable String stripToNull(@Nullable String rawValue) {
        return rawValue == null || rawValue.isBlank() ? null : rawValue.strip();
    }
}
