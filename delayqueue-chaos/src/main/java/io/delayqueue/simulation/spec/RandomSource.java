package io.delayqueue.simulation.spec;

import java.util.List;
import java.util.SplittableRandom;

/** The seeded source of all random choices of one scenario. */
public final class RandomSource {

    private final SplittableRandom random;

    public RandomSource(long seed, int scenarioIndex) {
        this.random = new SplittableRandom(new SplittableRandom(seed).nextLong() + scenarioIndex);
    }

    /** Returns true with a probability of {@code percent}. */
    public boolean drawBoolean(int percent) {
        return random.nextInt(100) < percent;
    }

    /** Returns a value from {@code min} to {@code max}, both inclusive. */
    public int drawInt(int min, int max) {
        return random.nextInt(min, max + 1);
    }

    public <T> T drawElement(List<T> elements) {
        return elements.get(random.nextInt(elements.size()));
    }
}
