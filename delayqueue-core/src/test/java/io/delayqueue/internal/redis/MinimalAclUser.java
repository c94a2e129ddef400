package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.BaseConfig;
import org.redisson.config.Config;

/** Creates the least-privilege ACL user from the command in docs/production.md, so that tests verify the docs. */
final class MinimalAclUser {

    private MinimalAclUser() {}

    /** Returns the tokens of the documented ACL SETUSER command. */
    static List<String> readSetUserCommand() {
        String page = readDocPage("production.md");
        int startIndex = page.indexOf("ACL SETUSER");
        return List.of(
                page.substring(startIndex, page.indexOf("```", startIndex)).split("\\s+"));
    }

    /** Returns the additional ACL rules that docs/feeds.md lists for feeds. */
    static List<String> readFeedRules() {
        return Pattern.compile("\\+[a-z]+")
                .matcher(readDocPage("feeds.md"))
                .results()
                .map(MatchResult::group)
                .toList();
    }

    private static String readDocPage(String fileName) {
        try {
            return Files.readString(Path.of("..", "docs", fileName));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @SuppressWarnings("deprecation") // Redisson 3 lacks the replacement methods.
    private static void setCredentials(BaseConfig<?> serverConfig) {
        serverConfig.setUsername("delayqueue");
        serverConfig.setPassword("secret");
    }

    /** Connects as that user, then resets the ACL log, since Redisson tries some optional commands on connecting. */
    static RedissonClient connect(Config config, List<RedisServer> servers, String... additionalRules) {
        String[] command = Stream.concat(readSetUserCommand().stream(), Stream.of(additionalRules))
                .toArray(String[]::new);
        servers.forEach(server -> server.executeCommand(command));
        setCredentials(config.isClusterConfig() ? config.useClusterServers() : config.useSingleServer());
        RedissonClient client = Redisson.create(config);
        servers.forEach(server -> server.executeCommand("ACL", "LOG", "RESET"));
        return client;
    }

    static void assertAclLogEmpty(RedisServer server) {
        assertThat((List<?>) server.executeCommand("ACL", "LOG")).isEmpty();
    }
}
