package io.delayqueue.chaos;

/** The steps of a commit at which a {@link DatabaseRun} kills a producer, in the order in which they occur. */
enum CommitStep {
    BEFORE_HOLD,
    /** The hold has been sent, and reaches Redis after the kill. */
    DURING_HOLD,
    AFTER_HOLD,
    /** {@code COMMIT} has been sent, and reaches the database after the kill. */
    DURING_COMMIT,
    /** The database has committed, and the release has not been sent. */
    AFTER_COMMIT,
    /** The release has been sent, and at least one partition's part of it reaches Redis after the kill. */
    DURING_RELEASE
}
