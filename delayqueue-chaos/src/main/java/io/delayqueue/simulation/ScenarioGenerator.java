package io.delayqueue.simulation;

import io.delayqueue.GroupOrder;
import io.delayqueue.simulation.operation.BlockHandlerOperation;
import io.delayqueue.simulation.operation.CancelGroupOperation;
import io.delayqueue.simulation.operation.CancelOperation;
import io.delayqueue.simulation.operation.CompositeOperation;
import io.delayqueue.simulation.operation.DeadLetterOperation;
import io.delayqueue.simulation.operation.DrainOperation;
import io.delayqueue.simulation.operation.ExtraRunOperation;
import io.delayqueue.simulation.operation.MoveOperation;
import io.delayqueue.simulation.operation.Operation;
import io.delayqueue.simulation.operation.PauseOperation;
import io.delayqueue.simulation.operation.PauseScheduleOperation;
import io.delayqueue.simulation.operation.RescheduleOperation;
import io.delayqueue.simulation.operation.RuleChangeOperation;
import io.delayqueue.simulation.operation.RunNowOperation;
import io.delayqueue.simulation.operation.ScheduleOperation;
import io.delayqueue.simulation.operation.SleepOperation;
import io.delayqueue.simulation.operation.StartInstanceOperation;
import io.delayqueue.simulation.operation.TransactionGenerator;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.InstanceGenerator;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.RandomSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Draws a scenario from a seed. */
final class ScenarioGenerator {

    private static final int OPERATION_COUNT = 36;
    private static final int TRANSACTION_PERCENT = 12;
    private static final int SINGLE_PERMIT_SCENARIO_INTERVAL = 16;

    private record OperationType(int weight, Function<Generators, Operation> generator) {}

    private static final List<OperationType> OPERATION_TYPES = List.of(
            new OperationType(20, ScheduleOperation::drawNewMessages),
            new OperationType(10, ScheduleOperation::drawReplacement),
            new OperationType(2, ScheduleOperation::drawStuckMessage),
            new OperationType(8, CancelOperation::drawOperation),
            new OperationType(6, RescheduleOperation::drawOperation),
            new OperationType(3, RunNowOperation::drawOperation),
            new OperationType(2, ExtraRunOperation::drawOperation),
            new OperationType(2, PauseScheduleOperation::drawOperation),
            new OperationType(8, PauseOperation::drawOperation),
            new OperationType(4, DeadLetterOperation::drawOperation),
            new OperationType(2, MoveOperation::drawOperation),
            new OperationType(1, CancelGroupOperation::drawOperation),
            new OperationType(2, StartInstanceOperation::drawOperation),
            new OperationType(2, BlockHandlerOperation::drawOperation),
            new OperationType(2, CompositeOperation::drawDebounce),
            new OperationType(2, CompositeOperation::drawOutage),
            new OperationType(3, RuleChangeOperation::drawOperation),
            new OperationType(4, CompositeOperation::drawSeries));

    private ScenarioGenerator() {}

    static Scenario drawScenario(long seed, int index) {
        Generators generators = Generators.of(seed, index);
        RandomSource random = generators.random();
        InstanceGenerator instances = generators.instances();
        if (index % SINGLE_PERMIT_SCENARIO_INTERVAL == SINGLE_PERMIT_SCENARIO_INTERVAL - 1) {
            return new Scenario(seed, index, 1, drawSinglePermitOperations(generators));
        }
        List<OperationType> weightedTypes = OPERATION_TYPES.stream()
                .flatMap(type -> Collections.nCopies(type.weight(), type).stream())
                .toList();
        Supplier<Operation> operationGenerator =
                () -> random.drawElement(weightedTypes).generator().apply(generators);
        TransactionGenerator transactions = new TransactionGenerator(random, generators.messages(), operationGenerator);
        List<Operation> operations = new ArrayList<>(drawDeployment(instances::drawInstance));
        for (int i = 0; i < OPERATION_COUNT; i++) {
            operations.add(
                    random.drawBoolean(TRANSACTION_PERCENT) ? transactions.drawOperation() : operationGenerator.get());
            if (random.drawBoolean(50)) {
                operations.add(new SleepOperation(random.drawInt(1, 60)));
            }
        }
        if (instances.isGroupOrderMixed() && random.drawBoolean(70)) {
            // Groups that were blocked under the strict order must continue.
            operations.add(CompositeOperation.drawBlockedGroup(generators));
            operations.addAll(drawDeployment(() -> instances.drawInstance(GroupOrder.NONE)));
        }
        operations.add(new DrainOperation());
        return new Scenario(seed, index, instances.getPartitionCount(), List.copyOf(operations));
    }

    /** Each group has one message and one permit, so a requeue that keeps its permit strands a message. */
    private static List<Operation> drawSinglePermitOperations(Generators generators) {
        List<Operation> operations = new ArrayList<>(drawDeployment(generators.instances()::drawSinglePermitInstance));
        for (int i = 0; i < 6; i++) {
            operations.add(ScheduleOperation.drawNewGroups(generators));
            operations.add(PauseOperation.drawOperation(generators));
            operations.add(new SleepOperation(generators.random().drawInt(1, 100)));
        }
        operations.addAll(drawDeployment(generators.instances()::drawSinglePermitInstance));
        operations.add(new DrainOperation());
        return List.copyOf(operations);
    }

    private static List<Operation> drawDeployment(Supplier<InstanceSpec> instanceGenerator) {
        return IntStream.range(0, Deployment.INSTANCE_COUNT)
                .<Operation>mapToObj(
                        instanceIndex -> new StartInstanceOperation(instanceIndex, instanceGenerator.get()))
                .toList();
    }
}
