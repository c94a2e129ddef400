package io.delayqueue.simulation.spec;

/** The generators of one scenario, which all use {@code random}. */
public record Generators(RandomSource random, InstanceGenerator instances, MessageGenerator messages) {

    public static Generators of(long seed, int scenarioIndex) {
        RandomSource random = new RandomSource(seed, scenarioIndex);
        InstanceGenerator instances = new InstanceGenerator(random);
        return new Generators(random, instances, new MessageGenerator(random, instances.getPartitionCount() == 1));
    }
}
