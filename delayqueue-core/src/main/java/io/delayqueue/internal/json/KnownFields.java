package io.delayqueue.internal.json;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The JSON field names that a class recognizes.
 *
 * @param propertyNames the names of the properties that deserialization sets
 * @param acceptedNames {@code propertyNames}, their aliases, and the names that the class ignores or only writes
 * @param typeIdNames the names of type id fields, which count as neither known nor unknown
 */
public record KnownFields(
        Class<?> type, Set<String> propertyNames, Set<String> acceptedNames, Set<String> typeIdNames) {

    public KnownFields(Class<?> type, Set<String> propertyNames, Set<String> acceptedNames) {
        this(type, propertyNames, acceptedNames, Set.of(SealedType.ID_FIELD));
    }

    /** Adds the names that the annotations of the class, or of a property that refers to it, declare. */
    public KnownFields withAnnotations(
            @Nullable JsonTypeInfo typeInfo, @Nullable JsonIgnoreProperties ignoredProperties) {
        Set<String> allAcceptedNames = new HashSet<>(acceptedNames);
        if (ignoredProperties != null) {
            Collections.addAll(allAcceptedNames, ignoredProperties.value());
        }
        Set<String> allTypeIdNames = new HashSet<>(typeIdNames);
        if (typeInfo != null && typeInfo.visible()) {
            allTypeIdNames.add(
                    typeInfo.property().isEmpty() ? typeInfo.use().getDefaultPropertyName() : typeInfo.property());
        }
        return new KnownFields(type, propertyNames, allAcceptedNames, allTypeIdNames);
    }

    public boolean contains(String name, boolean ignoreCase) {
        return acceptedNames.contains(name)
                || (ignoreCase && acceptedNames.stream().anyMatch(name::equalsIgnoreCase));
    }

    /** Creates the failure for an object that has only {@code unknownNames}. */
    public NoKnownFieldException createException(List<String> unknownNames) {
        return new NoKnownFieldException(
                "an object has none of the fields of %s (%s)"
                        .formatted(type.getName(), JsonDiff.formatFieldNames(new TreeSet<>(propertyNames))),
                JsonDiff.describeLoss(new TreeSet<>(unknownNames), new TreeSet<>(propertyNames)));
    }

    /** Signals an object that has fields, none of them known. The message omits their names, which are payload data. */
    public static final class NoKnownFieldException extends IllegalArgumentException {

        private static final long serialVersionUID = 1L;

        private final String lossDescription;

        NoKnownFieldException(String message, String lossDescription) {
            super(message);
            this.lossDescription = lossDescription;
        }

        /** Names the unknown fields. Only for the caller that sent the payload. */
        String getLossDescription() {
            return lossDescription;
        }
    }
}
