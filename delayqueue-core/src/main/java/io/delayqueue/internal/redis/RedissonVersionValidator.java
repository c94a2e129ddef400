package io.delayqueue.internal.redis;

import io.delayqueue.DelayQueueSetupException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.util.Arrays;
import java.util.Collections;
import java.util.Properties;
import java.util.regex.Pattern;

/** Rejects an unsupported Redisson version. It loads no Redisson class, so it can run before one fails to link. */
public final class RedissonVersionValidator {

    private static final String MINIMUM_VERSION = "3.52.0";
    private static final String CLASS_FILE_PATH = "org/redisson/Redisson.class";
    private static final String POM_PROPERTIES_PATH = "META-INF/maven/org.redisson/redisson/pom.properties";
    private static final Pattern NUMBER_PATTERN = Pattern.compile("\\d{1,9}");

    private RedissonVersionValidator() {}

    /**
     * Validates the version in {@code classLoader}. A jar without Maven metadata, such as a repackaged one, is accepted.
     *
     * @throws DelayQueueSetupException if the version is older than the minimum
     */
    public static void validateVersion(ClassLoader classLoader) {
        String version = readVersion(classLoader);
        if (Arrays.compare(parseVersion(version), parseVersion(MINIMUM_VERSION)) < 0) {
            throw new DelayQueueSetupException(
                    "The class path has Redisson %s, and delayqueue needs %s or later."
                            .formatted(version, MINIMUM_VERSION),
                    "Upgrade org.redisson:redisson, and redisson-spring-boot-starter if you use it, or remove the"
                            + " version that your build pins.");
        }
    }

    private static String readVersion(ClassLoader classLoader) {
        Properties properties = new Properties();
        // A library that shades another Redisson version keeps its metadata, so only the jar with the classes counts.
        String expectedUrl =
                String.valueOf(classLoader.getResource(CLASS_FILE_PATH)).replace(CLASS_FILE_PATH, POM_PROPERTIES_PATH);
        try {
            for (URL url : Collections.list(classLoader.getResources(POM_PROPERTIES_PATH))) {
                if (url.toString().equals(expectedUrl)) {
                    try (InputStream input = url.openStream()) {
                        properties.load(input);
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + POM_PROPERTIES_PATH, e);
        }
        return properties.getProperty("version", MINIMUM_VERSION);
    }

    private static int[] parseVersion(String version) {
        return NUMBER_PATTERN
                .matcher(version)
                .results()
                .mapToInt(number -> Integer.parseInt(number.group()))
                .toArray();
    }
}
