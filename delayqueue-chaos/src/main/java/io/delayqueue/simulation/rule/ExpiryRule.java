package io.delayqueue.simulation.rule;

/** No attempt is claimed after its message's expiry. */
final class ExpiryRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Lifetime lifetime : history.getLifetimes()) {
            long expiryMillis = lifetime.getMessage().expiryMillis();
            // A replayed occurrence or an extra run never expires.
            if (expiryMillis == 0 || lifetime.isOneOffRun()) {
                continue;
            }
            for (Lifetime.Step step : lifetime.getSteps()) {
                if (lifetime.getEarliestClaimMillis(step) > step.current().scheduledForMillis() + expiryMillis) {
                    reporter.reportViolation(
                            "an attempt was claimed after expiry=" + expiryMillis + " ms", step.current());
                }
            }
        }
    }
}
