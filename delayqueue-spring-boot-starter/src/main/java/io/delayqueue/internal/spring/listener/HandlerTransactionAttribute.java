package io.delayqueue.internal.spring.listener;

import org.jspecify.annotations.Nullable;
import org.springframework.transaction.interceptor.DelegatingTransactionAttribute;
import org.springframework.transaction.interceptor.NoRollbackRuleAttribute;
import org.springframework.transaction.interceptor.RuleBasedTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttribute;

/**
 * The transaction attribute of one call of a handler by the engine. Every exception fails the attempt, so a checked
 * exception also causes a rollback, unless a {@code noRollbackFor} or {@code dontRollbackOn} rule matches it.
 */
@SuppressWarnings("serial") // An instance lasts for one call, and is never serialized.
final class HandlerTransactionAttribute extends DelegatingTransactionAttribute {

    private final TransactionAttribute declaredAttribute;
    private final String transactionName;

    // Volatile, because the error of a reactive handler may arrive on another thread.
    private volatile boolean callEnded;
    private volatile boolean threwExemptException;

    HandlerTransactionAttribute(TransactionAttribute declaredAttribute, String defaultTransactionName) {
        super(declaredAttribute);
        this.declaredAttribute = declaredAttribute;
        String declaredName = declaredAttribute.getName();
        this.transactionName = declaredName != null ? declaredName : defaultTransactionName;
    }

    @Override
    public String getName() {
        return transactionName;
    }

    /** Called by Spring when the handler has thrown {@code error}. */
    @Override
    public boolean rollbackOn(Throwable error) {
        boolean rollback = requiresRollback(error);
        threwExemptException = !rollback;
        callEnded = true;
        return rollback;
    }

    /** Returns whether the commit must be prevented, because the attempt fails with {@code abortCause} regardless. */
    boolean rejectsCommit(@Nullable Throwable abortCause) {
        return abortCause != null && !threwExemptException && requiresRollback(abortCause);
    }

    boolean hasCallEnded() {
        return callEnded;
    }

    void markCallEnded() {
        callEnded = true;
    }

    private boolean requiresRollback(Throwable error) {
        boolean isChecked = !(error instanceof RuntimeException || error instanceof Error);
        return declaredAttribute.rollbackOn(error) || (isChecked && !matchesNoRollbackRule(error));
    }

    private boolean matchesNoRollbackRule(Throwable error) {
        return declaredAttribute instanceof RuleBasedTransactionAttribute ruleBasedAttribute
                && ruleBasedAttribute.getRollbackRules().stream()
                        .anyMatch(rule -> rule instanceof NoRollbackRuleAttribute && rule.getDepth(error) >= 0);
    }
}
