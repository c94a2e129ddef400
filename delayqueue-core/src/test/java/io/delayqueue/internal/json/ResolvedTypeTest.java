package io.delayqueue.internal.json;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.type.TypeReference;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.junit.jupiter.api.Test;

class ResolvedTypeTest {

    interface Rows<T> extends List<List<T>> {}

    interface LongRows extends Rows<Long> {}

    @Test
    void typeArgumentsAreResolvedThroughSupertypes() {
        Type numberRows = new TypeReference<Collection<List<? extends Number>>>() {}.getType();
        assertThat(isAssignable(LongRows.class, numberRows)).isTrue();
        assertThat(isAssignable(new TypeReference<Rows<Long>>() {}.getType(), numberRows))
                .isTrue();
        assertThat(isAssignable(new TypeReference<Rows<String>>() {}.getType(), numberRows))
                .isFalse();
        assertThat(isAssignable(numberRows, LongRows.class)).isFalse();
    }

    @Test
    void rawTypesPrimitivesAndArraysMatch() {
        Type strings = new TypeReference<List<String>>() {}.getType();
        assertThat(isAssignable(ArrayList.class, strings)).isTrue();
        assertThat(isAssignable(strings, List.class)).isTrue();
        assertThat(isAssignable(long.class, Long.class)).isTrue();
        assertThat(isAssignable(new TypeReference<List<String>[]>() {}.getType(), List[].class))
                .isTrue();
    }

    private static boolean isAssignable(Type source, Type target) {
        return ResolvedType.resolve(source).isAssignableTo(ResolvedType.resolve(target));
    }
}
