package io.delayqueue.internal.spring.transaction;

import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.HeuristicCompletionException;

/** Distinguishes a database commit that definitely rolled back from one whose outcome is unknown. */
final class CommitFailureClassifier {

    private static final int MAX_CAUSE_DEPTH = 20;
    /**
     * The SQLSTATE classes for data exceptions (22), constraint violations (23), rollbacks (40), check option
     * violations (44) and errors raised by triggers (45, P0).
     */
    private static final Pattern ROLLBACK_SQL_STATE_PATTERN = Pattern.compile("(22|23|40|44|45|P0)...");

    /** Thrown by a flush, which precedes the commit. Compared by name, because they are optional dependencies. */
    private static final Set<String> FLUSH_EXCEPTION_NAMES =
            Set.of("jakarta.validation.ConstraintViolationException", "jakarta.persistence.OptimisticLockException");

    private CommitFailureClassifier() {}

    /** Returns whether {@code failure}, thrown by a commit, proves that nothing was committed. */
    static boolean isDefiniteRollback(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSE_DEPTH)
                .anyMatch(CommitFailureClassifier::indicatesRollback);
    }

    static boolean isRollbackSqlState(@Nullable String sqlState) {
        return sqlState != null
                && ROLLBACK_SQL_STATE_PATTERN.matcher(sqlState).matches()
                && !isUnknownOutcomeSqlState(sqlState);
    }

    /** "Statement completion unknown" belongs to the class of rollbacks, but proves none. */
    static boolean isUnknownOutcomeSqlState(@Nullable String sqlState) {
        return "40003".equals(sqlState);
    }

    private static boolean indicatesRollback(Throwable cause) {
        if (cause instanceof SQLException sqlException) {
            return isRollbackSqlState(sqlException.getSQLState());
        }
        if (cause instanceof HeuristicCompletionException heuristicException) {
            return heuristicException.getOutcomeState() == HeuristicCompletionException.STATE_ROLLED_BACK;
        }
        return FLUSH_EXCEPTION_NAMES.contains(cause.getClass().getName()) || isMongoRejection(cause);
    }

    /** MongoDB labels an error as transient only if the whole transaction is aborted and can be run again. */
    private static boolean isMongoRejection(Throwable cause) {
        return ReflectiveMethod.areInvocableOn(cause, ReflectiveMethod.MONGO_GET_ERROR_LABELS)
                && ReflectiveMethod.MONGO_GET_ERROR_LABELS.invoke(cause) instanceof Set<?> labels
                && labels.contains("TransientTransactionError")
                && !labels.contains("UnknownTransactionCommitResult");
    }
}
