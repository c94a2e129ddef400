package io.delayqueue.simulation.rule;

import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.InstanceSpec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * If every instance has a rate limit, they together stay within the highest one. A start can lag its claim by any time,
 * so a window counts only the attempts that were certainly claimed within it.
 */
final class RateLimitRule implements Rule {

    private record Claim(long earliestMillis, Execution execution) {}

    @Override
    public void checkHistory(History history, Reporter reporter) {
        List<Claim> claims = history.getLifetimes().stream()
                .flatMap(lifetime -> lifetime.getSteps().stream()
                        .map(step -> new Claim(lifetime.getEarliestClaimMillis(step), step.current())))
                .sorted(Comparator.comparingLong(claim -> claim.execution().getStartMillis()))
                .toList();
        checkLimits(claims, listLimits(history, QueueSettings::rateLimit), reporter);
        List<RateLimit> groupLimits = listLimits(history, QueueSettings::groupRateLimit);
        claims.stream()
                .filter(claim -> claim.execution().group() != null)
                .collect(Collectors.groupingBy(
                        claim -> String.valueOf(claim.execution().group())))
                .values()
                .forEach(groupClaims -> checkLimits(groupClaims, groupLimits, reporter));
    }

    /** Returns each instance's limit, or an empty list if an instance has none. */
    private static List<RateLimit> listLimits(History history, Function<QueueSettings, @Nullable RateLimit> setting) {
        List<RateLimit> limits = new ArrayList<>();
        for (InstanceSpec instance : history.getInstances()) {
            RateLimit limit = setting.apply(instance.settings());
            if (limit == null) {
                return List.of();
            }
            limits.add(limit);
        }
        return limits;
    }

    private static void checkLimits(List<Claim> claims, List<RateLimit> limits, Reporter reporter) {
        if (limits.isEmpty()) {
            return;
        }
        for (Claim first : claims) {
            int claimCount = 0;
            for (Claim claim : claims) {
                if (claim.earliestMillis() < first.earliestMillis()) {
                    continue;
                }
                claimCount++;
                long windowMillis = claim.execution().getStartMillis() + 1 - first.earliestMillis();
                if (claimCount > getMaxClaimCount(limits, windowMillis)) {
                    reporter.reportViolation(
                            claimCount + " attempts were claimed within " + windowMillis + " ms",
                            first.execution(),
                            claim.execution());
                    return;
                }
            }
        }
    }

    private static long getMaxClaimCount(List<RateLimit> limits, long windowMillis) {
        return limits.stream()
                .mapToLong(
                        limit -> limit.count() * (windowMillis / limit.period().toMillis() + 1))
                .max()
                .orElseThrow();
    }
}
