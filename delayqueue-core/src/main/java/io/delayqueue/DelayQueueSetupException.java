package io.delayqueue;

/** Thrown for an error in handlers, settings or Redis's configuration, which a retry cannot resolve. */
public final class DelayQueueSetupException extends IllegalStateException {

    private static final long serialVersionUID = 1L;

    private final String problem;
    private final String fix;

    /** Creates an exception whose message is {@code problem} followed by {@code fix}. Both are complete sentences. */
    public DelayQueueSetupException(String problem, String fix) {
        super(problem + " " + fix);
        this.problem = problem;
        this.fix = fix;
    }

    /** Returns the description of the error. */
    public String problem() {
        return problem;
    }

    /** Returns the action that corrects the error. */
    public String fix() {
        return fix;
    }
}
