package io.delayqueue.internal.spring.settings;

import io.delayqueue.DelayQueueSetupException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.util.ReflectionUtils;

/** Rejects {@code delayqueue} property names that Spring's binder would silently ignore or bind to no queue. */
final class PropertyNameValidator {

    private static final Pattern QUEUE_PROPERTY_PATTERN =
            Pattern.compile("queues(?:\\.?\\[([^\\]]*)]|\\.([^.\\[]*))\\.?(.*)");
    // Excludes delayqueue.version, a Maven property that a build passes to its tests as a system property.
    private static final Pattern PROPERTY_PATTERN = Pattern.compile("(?i)delay[-_]?queue\\.(?!version$).+");
    // Unrelated variables may share the DELAYQUEUE_ prefix, such as those that Kubernetes defines for a service.
    private static final Pattern ENVIRONMENT_VARIABLE_PATTERN =
            Pattern.compile("DELAYQUEUE_(DEFAULTS|QUEUES|DURABILITY|TRANSACTIONS)_.*");
    private static final String QUEUE_VARIABLE_PREFIX = "DELAYQUEUE_QUEUES_";

    private final List<String> globalPropertyNames = listLeafProperties(DelayQueueProperties.class, "");
    private final List<String> queuePropertyNames = listLeafProperties(QueueProperties.class, "");

    static String normalizeName(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{M}\\p{Nd}]", "");
    }

    void validateNames(ConfigurableEnvironment environment) {
        for (PropertySource<?> source : environment.getPropertySources()) {
            if (source instanceof EnumerablePropertySource<?> enumerableSource) {
                for (String name : enumerableSource.getPropertyNames()) {
                    if (source instanceof SystemEnvironmentPropertySource
                            && ENVIRONMENT_VARIABLE_PATTERN.matcher(name).matches()) {
                        validateEnvironmentVariable(name);
                    } else if (name.startsWith("spring.delayqueue.")) {
                        throw createUnknownPropertyException(
                                name, "Did you mean " + name.substring("spring.".length()) + "?");
                    } else if (PROPERTY_PATTERN.matcher(name).matches()) {
                        validateProperty(
                                name,
                                String.valueOf(enumerableSource.getProperty(name))
                                        .isEmpty());
                    }
                }
            }
        }
    }

    /**
     * Returns the queue codes that an environment variable may configure, shortest first. There can be several, because
     * underscores separate the words of both the code and the property name.
     */
    List<String> findQueueCodes(String variableName) {
        if (!variableName.startsWith(QUEUE_VARIABLE_PREFIX)) {
            return List.of();
        }
        List<String> words = List.of(removeListIndex(variableName.substring(QUEUE_VARIABLE_PREFIX.length()))
                .toLowerCase(Locale.ROOT)
                .split("_"));
        return IntStream.range(1, words.size())
                .filter(index -> queuePropertyNames.stream()
                        .map(PropertyNameValidator::normalizeName)
                        .anyMatch(String.join("", words.subList(index, words.size()))::equals))
                .mapToObj(index -> String.join("-", words.subList(0, index)))
                .toList();
    }

    private static String removeListIndex(String variableName) {
        return variableName.replaceFirst("_\\d+_?$", "");
    }

    private void validateEnvironmentVariable(String name) {
        String relativeName = normalizeName(removeListIndex(name)).substring("delayqueue".length());
        boolean isKnownName = relativeName.startsWith("queues")
                ? queuePropertyNames.stream().anyMatch(leafName -> relativeName.endsWith(normalizeName(leafName)))
                : globalPropertyNames.stream().anyMatch(leafName -> relativeName.equals(normalizeName(leafName)));
        if (!isKnownName) {
            throw createUnknownPropertyException(
                    name,
                    "Correct or remove the variable. A queue's settings are " + String.join(", ", queuePropertyNames)
                            + ".");
        }
    }

    private void validateProperty(String name, boolean isValueEmpty) {
        String relativeName = name.substring(name.indexOf('.') + 1).replaceFirst("\\[\\d+]$", "");
        Matcher queueMatcher = QUEUE_PROPERTY_PATTERN.matcher(relativeName);
        if (!queueMatcher.matches()) {
            if (!(isValueEmpty && relativeName.equals("queues"))
                    && !isKnownProperty(globalPropertyNames, relativeName, isValueEmpty)) {
                List<String> matchingQueueProperties = queuePropertyNames.stream()
                        .filter(leafName -> isSamePropertyName(leafName, relativeName))
                        .toList();
                String suggestedName = matchingQueueProperties.isEmpty()
                        ? findMostSimilarName(globalPropertyNames, relativeName)
                        : "defaults." + matchingQueueProperties.get(0);
                throw createUnknownPropertyException(name, "Did you mean delayqueue." + suggestedName + "?");
            }
            return;
        }
        if (relativeName.startsWith("queues[[")) {
            throw createUnknownPropertyException(
                    name, "In YAML, put a key that has brackets in quotes: \"[order:timeout]\".");
        }
        String unbracketedQueueCode = queueMatcher.group(2);
        String queuePropertyName = queueMatcher.group(3);
        boolean isKnownName = isKnownProperty(queuePropertyNames, queuePropertyName, isValueEmpty);
        if (unbracketedQueueCode != null && (!isKnownName || !unbracketedQueueCode.matches("[A-Za-z0-9_-]+"))) {
            String path = unbracketedQueueCode + "." + queuePropertyName;
            queuePropertyNames.stream()
                    .filter(leafName -> path.endsWith("." + leafName))
                    .findFirst()
                    .ifPresent(leafName -> {
                        throw createMissingBracketsException(
                                name, path.substring(0, path.length() - leafName.length() - 1), leafName);
                    });
            if (isKnownName) {
                throw createMissingBracketsException(name, unbracketedQueueCode, queuePropertyName);
            }
        }
        if (queuePropertyName.isEmpty() && !isValueEmpty) {
            throw createUnknownPropertyException(
                    name, "A queue's settings go under its code. In a .properties file, write ':' as '\\:'.");
        }
        if (!isKnownName) {
            throw createUnknownPropertyException(
                    name,
                    "Did you mean " + findMostSimilarName(queuePropertyNames, queuePropertyName)
                            + "? It belongs under delayqueue.queues.<queue code>.");
        }
    }

    /** Also accepts a property group with an empty value, as results from a YAML block that is commented out. */
    private static boolean isKnownProperty(List<String> leafNames, String name, boolean isValueEmpty) {
        return leafNames.stream()
                .anyMatch(leafName -> isSamePropertyName(leafName, name)
                        || (isValueEmpty && (name.isEmpty() || leafName.startsWith(name + "."))));
    }

    private static boolean isSamePropertyName(String leafName, String name) {
        return ConfigurationPropertyName.of(leafName).equals(ConfigurationPropertyName.adapt(name, '.'));
    }

    /** Returns the name that has the most bigrams in common with {@code name}, relative to their lengths. */
    private static String findMostSimilarName(List<String> leafNames, String name) {
        String normalizedInput = normalizeName(name);
        Comparator<String> bySimilarity = Comparator.comparingDouble(leafName -> {
            String normalizedCandidate = normalizeName(leafName);
            long commonBigramCount = IntStream.range(0, normalizedCandidate.length() - 1)
                    .filter(index -> normalizedInput.contains(normalizedCandidate.substring(index, index + 2)))
                    .count();
            return (double) commonBigramCount / (normalizedCandidate.length() + normalizedInput.length());
        });
        return leafNames.stream().max(bySimilarity).orElseThrow();
    }

    private static List<String> listLeafProperties(Class<?> type, String prefix) {
        List<String> leafNames = new ArrayList<>();
        ReflectionUtils.doWithLocalFields(type, field -> {
            String name = prefix + field.getName().replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
            if (QueueProperties.isPropertyGroup(field.getType())) {
                leafNames.addAll(listLeafProperties(field.getType(), name + "."));
            } else if (!field.isSynthetic() && field.getType() != Map.class) {
                leafNames.add(name);
            }
        });
        return leafNames;
    }

    private static DelayQueueSetupException createUnknownPropertyException(String name, String suggestedFix) {
        return new DelayQueueSetupException("There is no setting " + name + ".", suggestedFix);
    }

    private static DelayQueueSetupException createMissingBracketsException(
            String name, String queueCode, String queuePropertyName) {
        return new DelayQueueSetupException(
                "The setting %s would bind to no queue, because Spring preserves a map key like '%s' only in brackets."
                        .formatted(name, queueCode),
                "Write \"[%s]\" as the key in YAML, or delayqueue.queues[%s].%s in a .properties file."
                        .formatted(queueCode, escapePropertiesKey(queueCode), queuePropertyName));
    }

    /** Escapes non-ASCII characters and ':', because a .properties file is ISO 8859-1 and ':' would end the key. */
    private static String escapePropertiesKey(String queueCode) {
        return queueCode
                .chars()
                .mapToObj(c -> c == ':' ? "\\:" : c < 128 ? Character.toString(c) : "\\u%04x".formatted(c))
                .collect(Collectors.joining());
    }
}
