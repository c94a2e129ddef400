package io.delayqueue.testbed;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;

/**
 * One Redis server shared by all tests in this JVM and stopped when the JVM exits: a container if Docker is available,
 * otherwise a local {@link RedisServer}. Setting {@code REDIS_SERVER} forces the local server. Callers need
 * Testcontainers on their classpath.
 */
public final class SharedRedis extends StandaloneRedis {
    private static @Nullable SharedRedis instance;

    private final RedisEndpoint endpoint;

    private SharedRedis(RedisEndpoint endpoint) {
        this.endpoint = endpoint;
    }

    public static synchronized SharedRedis getInstance() {
        if (instance == null) {
            boolean useDocker =
                    System.getenv("REDIS_SERVER") == null && isDockerConfigured() && DockerLauncher.isAvailable();
            instance = new SharedRedis(
                    useDocker
                            ? DockerLauncher.startRedis()
                            : RedisServer.start().getEndpoint());
        }
        return instance;
    }

    @Override
    RedisEndpoint getEndpoint() {
        return endpoint;
    }

    /** Checks for a Docker socket or setting, since Testcontainers' check is slow and logs errors without Docker. */
    private static boolean isDockerConfigured() {
        String homeDirectory = System.getProperty("user.home");
        return System.getenv("DOCKER_HOST") != null
                || Stream.of(
                                Path.of("/var/run/docker.sock"),
                                Path.of(System.getenv().getOrDefault("XDG_RUNTIME_DIR", "/run"), "docker.sock"),
                                Path.of(homeDirectory, ".docker/run/docker.sock"),
                                Path.of(homeDirectory, ".docker/desktop/docker.sock"),
                                Path.of(homeDirectory, ".testcontainers.properties"))
                        .anyMatch(Files::exists);
    }

    /** A separate class, so that Testcontainers is loaded only if Docker is configured. */
    private static final class DockerLauncher {
        private static final int PORT = 6379;

        static boolean isAvailable() {
            return DockerClientFactory.instance().isDockerAvailable();
        }

        static RedisEndpoint startRedis() {
            // Testcontainers removes the container when the JVM exits.
            GenericContainer<?> container = new GenericContainer<>("redis:7.4-alpine");
            container.addExposedPort(PORT);
            container.start();
            return new RedisEndpoint(container.getHost(), container.getMappedPort(PORT), null);
        }
    }
}
