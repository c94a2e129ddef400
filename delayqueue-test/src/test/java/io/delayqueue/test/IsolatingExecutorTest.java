package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class IsolatingExecutorTest {
    private final IsolatingExecutor executor = new IsolatingExecutor(Thread::new, null);

    @Test
    void errorOfTaskReachesCallerUnwrapped() {
        AssertionError failure = new AssertionError("expected 1");
        assertThatThrownBy(() -> runFailingTask(failure)).isSameAs(failure);
    }

    @Test
    void undeclaredCheckedExceptionOfTaskReachesCaller() {
        IOException failure = new IOException("disk full");
        assertThatThrownBy(() -> runFailingTask(failure)).cause().isSameAs(failure);
    }

    private void runFailingTask(Throwable failure) {
        executor.runLoop(() -> {
            executor.execute(() -> throwUndeclared(failure));
            return 0;
        });
    }

    @SuppressWarnings("unchecked")
    private static <T extends Throwable> void throwUndeclared(Throwable failure) throws T {
        throw (T) failure;
    }
}
