package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.RecurringRuleRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/**
 * Stores declared recurrence rules in a sorted set. A member is the queue code, a space and the rule's description;
 * its score is the time of the latest declaration, in epoch ms. A second set has the same for each running instance.
 */
@RequiredArgsConstructor
final class RedisRecurringRuleRegistry implements RecurringRuleRegistry {

    private static final LuaScript REGISTER_RECURRING_RULES = LuaScript.load("registry/register-recurring-rules");
    private static final LuaScript WITHDRAW_RECURRING_RULES = LuaScript.load("registry/withdraw-recurring-rules");
    private static final LuaScript FIND_JOB = LuaScript.load("registry/find-job");
    private static final LuaScript REPLACE_JOB_OWNER = LuaScript.load("registry/replace-job-owner");
    private static final LuaScript MARK_JOB_SUSPENDED = LuaScript.load("registry/mark-job-suspended");

    private final String prefix;
    private final ScriptRunner runner;
    private final String instanceId = IdempotencyToken.forNewClient().clientId();

    @Override
    public CompletableFuture<Map<RuleDeclaration, Duration>> updateRules(
            List<RuleDeclaration> declaredRules, List<RuleDeclaration> removedRules) {
        Stream<byte[]> args = Stream.concat(
                Stream.of(encodeArg(declaredRules.size())),
                Stream.concat(encodeMembers(declaredRules), encodeMembers(removedRules)));
        return runAsInstance(REGISTER_RECURRING_RULES, args).thenApply(reply -> decodeAges(ArrayReply.of(reply)));
    }

    @Override
    public CompletableFuture<?> withdrawRules(List<RuleDeclaration> rules) {
        return runAsInstance(WITHDRAW_RECURRING_RULES, encodeMembers(rules));
    }

    @Override
    public CompletableFuture<JobEntry> findJob(String name) {
        return runScript(FIND_JOB, encodeArg(name))
                .thenApply(ArrayReply::of)
                .thenApply(reply -> new JobEntry(reply.getString(0), reply.getLong(1) == 1));
    }

    @Override
    public CompletableFuture<Boolean> replaceOwner(String name, String expectedOwner, String newOwner) {
        return runScript(REPLACE_JOB_OWNER, encodeArg(name), encodeArg(expectedOwner), encodeArg(newOwner))
                .thenApply(Long.valueOf(1)::equals);
    }

    @Override
    public CompletableFuture<?> markSuspended(String name, boolean suspended) {
        return runScript(MARK_JOB_SUSPENDED, encodeArg(name), encodeArg(suspended ? 1 : 0));
    }

    private CompletableFuture<?> runAsInstance(LuaScript script, Stream<byte[]> args) {
        Stream<byte[]> commonArgs = Stream.of(encodeArg(instanceId), encodeArg(DECLARATION_TIMEOUT.toMillis()));
        return runScript(script, Stream.concat(commonArgs, args).toArray());
    }

    private CompletableFuture<?> runScript(LuaScript script, Object... args) {
        return runner.run(script, KeyNamespace.ofShared(prefix), args);
    }

    private static Stream<byte[]> encodeMembers(List<RuleDeclaration> rules) {
        return rules.stream().map(rule -> encodeArg(rule.queueCode() + " " + rule.ruleDescription()));
    }

    private static Map<RuleDeclaration, Duration> decodeAges(ArrayReply reply) {
        Map<RuleDeclaration, Duration> ages = new HashMap<>();
        ArrayReply membersWithScores = reply.getArray(1);
        for (int i = 0; i < membersWithScores.size(); i += 2) {
            String[] memberParts = membersWithScores.getString(i).split(" ", 2);
            ages.put(
                    new RuleDeclaration(memberParts[0], memberParts[1]),
                    Duration.ofMillis(reply.getLong(0) - membersWithScores.getScore(i + 1)));
        }
        return ages;
    }
}
