package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreContract;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Runs the store contract as the minimal ACL user, in database 5, with an empty script cache before each test. */
class AclStoreTest extends StoreContract {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start("--requirepass", "not for applications");

    @AutoClose("shutdown")
    static final RedissonClient CLIENT = createClient();

    private static RedissonClient createClient() {
        Config config = REDIS.createConfig();
        config.useSingleServer().setDatabase(5);
        return MinimalAclUser.connect(config, List.of(REDIS));
    }

    @Override
    protected Store createStore() {
        return Store.unwrap(new RedisStore(CLIENT));
    }

    @BeforeEach
    void flushScripts() {
        REDIS.executeCommand("SCRIPT", "FLUSH");
    }

    @AfterAll
    static void assertNoAclViolations() {
        MinimalAclUser.assertAclLogEmpty(REDIS);
        assertThat(REDIS.getInfoField("db0")).isEmpty();
        assertThat(REDIS.getInfoField("db5")).isNotEmpty();
    }

    @Test
    void minimalAclUserIsAllowedAllScriptCommands() throws IOException {
        List<String> allowedRules = new ArrayList<>(MinimalAclUser.readSetUserCommand());
        assertThat(findScriptCommands(file -> !file.getParent().endsWith("feed")))
                .contains("+zadd")
                .isSubsetOf(allowedRules);

        allowedRules.addAll(MinimalAclUser.readFeedRules());
        assertThat(findScriptCommands(file -> true)).isSubsetOf(allowedRules);
    }

    private static Set<String> findScriptCommands(Predicate<Path> fileFilter) throws IOException {
        Pattern callPattern = Pattern.compile("redis\\.p?call\\('(\\w+)'");
        Set<String> commands = new TreeSet<>();
        try (Stream<Path> files = Files.walk(Path.of("src/main/resources/io/delayqueue/internal/redis"))) {
            for (Path file :
                    files.filter(Files::isRegularFile).filter(fileFilter).toList()) {
                callPattern
                        .matcher(Files.readString(file))
                        .results()
                        .forEach(match -> commands.add("+" + match.group(1).toLowerCase(Locale.ROOT)));
            }
        }
        return commands;
    }
}
