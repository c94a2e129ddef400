package io.delayqueue.test;

import io.delayqueue.test.memory.MemoryStore;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.support.AbstractTestExecutionListener;

/** Resets the queues and the virtual clock to their state after start-up, before each test method. */
final class ResetListener extends AbstractTestExecutionListener {
    /** Orders this listener after the replacement of a dirty context, and before a test's transaction begins. */
    @Override
    public int getOrder() {
        return 3500;
    }

    @Override
    public void prepareTestInstance(TestContext testContext) {
        if (findAnnotation(testContext) != null) {
            testContext.getApplicationContext().getBean(MemoryStore.class).endStartup();
        }
    }

    @Override
    public void beforeTestMethod(TestContext testContext) {
        AutoConfigureDelayQueueTester annotation = findAnnotation(testContext);
        if (annotation != null) {
            ApplicationContext context = testContext.getApplicationContext();
            MemoryStore store = context.getBean(MemoryStore.class);
            store.endStartup();
            store.getClock()
                    .setMillis(context.getBean(TesterCustomizer.class)
                            .resolveStartTime()
                            .toEpochMilli());
            store.reset();
            context.getBean(DelayQueueTester.class).beginTest(annotation.handledElsewhere());
        }
    }

    private static @Nullable AutoConfigureDelayQueueTester findAnnotation(TestContext testContext) {
        return TestContextAnnotationUtils.findMergedAnnotation(
                testContext.getTestClass(), AutoConfigureDelayQueueTester.class);
    }
}
