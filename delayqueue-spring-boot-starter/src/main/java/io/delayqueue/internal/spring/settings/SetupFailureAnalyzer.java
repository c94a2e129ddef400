package io.delayqueue.internal.spring.settings;

import io.delayqueue.DelayQueueSetupException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;

/** Reports a {@link DelayQueueSetupException} as a description and an action instead of a stack trace. */
@Order(Ordered.HIGHEST_PRECEDENCE)
final class SetupFailureAnalyzer extends AbstractFailureAnalyzer<DelayQueueSetupException> {

    @Override
    protected FailureAnalysis analyze(Throwable rootFailure, DelayQueueSetupException cause) {
        return new FailureAnalysis(cause.problem(), cause.fix(), cause);
    }
}
