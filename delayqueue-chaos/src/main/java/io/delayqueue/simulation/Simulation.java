package io.delayqueue.simulation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.rule.Checker;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Runs scenarios concurrently on one Redis server, each under its own key prefix. */
final class Simulation implements AutoCloseable {

    /** A scenario mostly waits, so this exceeds the number of cores. */
    private static final int CONCURRENT_SCENARIO_COUNT = 16;

    private final RedisServer server = RedisServer.start();
    private final RedissonClient redisson = createClient(server);
    private final ExecutorService executor = Executors.newFixedThreadPool(CONCURRENT_SCENARIO_COUNT);
    private final AtomicInteger startedCount = new AtomicInteger();

    private static RedissonClient createClient(RedisServer server) {
        Config config = server.createConfig();
        // All scenarios share this client, and each store subscribes to its own channel.
        config.useSingleServer().setTimeout(10_000).setConnectionPoolSize(64).setSubscriptionsPerConnection(100);
        return Redisson.create(config);
    }

    Future<ScenarioResult> submitScenario(Scenario scenario) {
        return executor.submit(() -> {
            String keyPrefix = "scenario" + startedCount.incrementAndGet();
            List<Event> events = scenario.execute(redisson, keyPrefix);
            redisson.getKeys().deleteByPattern(keyPrefix + ":*");
            return new ScenarioResult(scenario, events, Checker.findViolations(events));
        });
    }

    @Override
    public void close() {
        executor.shutdownNow();
        redisson.shutdown();
        server.close();
    }
}
