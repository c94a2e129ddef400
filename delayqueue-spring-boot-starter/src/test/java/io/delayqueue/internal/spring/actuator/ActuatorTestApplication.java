package io.delayqueue.internal.spring.actuator;

import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.QueueCounts;
import io.delayqueue.RetryAfterException;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.catalina.Context;
import org.apache.catalina.Manager;
import org.apache.catalina.Session;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.tomcat.TomcatWebServer;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.MapReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.csrf.CookieCsrfTokenRepository;
import org.springframework.security.web.csrf.XorCsrfTokenRequestAttributeHandler;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.server.session.DefaultWebSessionManager;
import org.springframework.web.server.session.InMemoryWebSessionStore;

/**
 * Runs a web application on the loopback address with one queue, whose handler dead-letters every message until
 * {@link OrderHandler#succeeding} is set.
 */
final class ActuatorTestApplication implements AutoCloseable {

    static final String QUEUE = "orders";
    static final String EXPOSE_ENDPOINT = "management.endpoints.web.exposure.include=delayqueue";
    static final String UNRESTRICTED_ACCESS = "management.endpoint.delayqueue.access=unrestricted";
    static final String SHOW_VALUES = "management.endpoint.delayqueue.show-values=always";
    static final String ENABLE_SECURITY = "test.secured=true";
    static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final AtomicLong KEY_PREFIX_COUNTER = new AtomicLong();

    final ConfigurableApplicationContext context;

    ActuatorTestApplication(int redisPort, String... properties) {
        context = new SpringApplicationBuilder(ApplicationConfiguration.class)
                .properties(
                        "server.port=0",
                        "server.address=127.0.0.1",
                        "server.shutdown=immediate",
                        "spring.main.banner-mode=off",
                        "spring.data.redis.host=127.0.0.1",
                        "spring.data.redis.port=" + redisPort,
                        "delayqueue.key-prefix=app" + KEY_PREFIX_COUNTER.incrementAndGet())
                .properties(properties)
                .run();
    }

    /** Returns the URL of {@code path} on the management server. */
    String getUrl(String path) {
        return "http://127.0.0.1:" + context.getEnvironment().getProperty("local.management.port") + path;
    }

    DelayQueueService getService() {
        return context.getBean(DelayQueueService.class);
    }

    DelayQueueAdmin getAdmin() {
        return context.getBean(DelayQueueAdmin.class);
    }

    OrderHandler getOrderHandler() {
        return context.getBean(OrderHandler.class);
    }

    /** Schedules the messages and waits until they are dead-lettered, with errors that contain their payloads. */
    void createDeadLetters(List<DelayedMessage> messages) {
        long initialDeadCount = getCounts().dead();
        getService().scheduleAll(QUEUE, messages);
        await().atMost(TIMEOUT).until(() -> getCounts().dead() == initialDeadCount + messages.size());
    }

    /** Invalidates all sessions on the server, as a session timeout does. Browsers keep their cookies. */
    void expireSessions() {
        if (((WebServerApplicationContext) context).getWebServer() instanceof TomcatWebServer server) {
            Manager sessionManager = ((Context) server.getTomcat().getHost().findChildren()[0]).getManager();
            Stream.of(sessionManager.findSessions()).forEach(Session::expire);
        } else {
            InMemoryWebSessionStore sessionStore = (InMemoryWebSessionStore)
                    context.getBean(DefaultWebSessionManager.class).getSessionStore();
            sessionStore
                    .getSessions()
                    .keySet()
                    .forEach(id -> sessionStore.removeSession(id).block());
        }
    }

    String getKeyPrefix() {
        return context.getEnvironment().getProperty("delayqueue.key-prefix");
    }

    /** Creates a store with this application's key prefix, so that a second engine shares its queues. */
    RedisStore createStore(RedissonClient client) {
        return new RedisStore(
                client,
                RedisSettings.DEFAULTS.toBuilder().keyPrefix(getKeyPrefix()).build());
    }

    QueueCounts getCounts() {
        return context.getBean(DelayQueueEngine.class).count(QUEUE);
    }

    @Override
    public void close() {
        context.close();
    }

    static final class OrderHandler implements DelayQueueHandler<String> {

        final List<String> handledIds = new CopyOnWriteArrayList<>();
        volatile boolean succeeding;
        volatile Duration runDuration = Duration.ZERO;

        @Override
        public String queueCode() {
            return QUEUE;
        }

        @Override
        public void execute(String payload, Delivery delivery) throws InterruptedException {
            Thread.sleep(runDuration.toMillis());
            if (!succeeding && payload.equals("busy")) {
                throw new RetryAfterException(Duration.ofHours(1));
            }
            if (!succeeding && payload.equals("coffee")) {
                throw new GiveUpException("The partner has no coffee");
            }
            if (!succeeding) {
                throw new GiveUpException("The partner rejected " + payload);
            }
            handledIds.add(delivery.id());
        }
    }

    @Configuration(proxyBeanMethods = false)
    // With two servers on the class path, Boot cannot choose one for a reactive management port.
    @EnableAutoConfiguration(
            excludeName = {
                "org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration",
                "org.springframework.boot.tomcat.autoconfigure.actuate.web.server.TomcatReactiveManagementContextAutoConfiguration"
            })
    static class ApplicationConfiguration {

        @Bean
        InMemoryUserDetailsManager users() {
            return new InMemoryUserDetailsManager(createUser("ada", "OPS"), createUser("bob", "SALES"));
        }

        @Bean
        MapReactiveUserDetailsService reactiveUsers() {
            return new MapReactiveUserDetailsService(createUser("ada", "OPS"), createUser("bob", "SALES"));
        }

        private static UserDetails createUser(String username, String role) {
            return User.withUsername(username)
                    .password("{noop}secret")
                    .roles(role)
                    .build();
        }

        @Bean
        OrderHandler orderHandler() {
            return new OrderHandler();
        }

        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
        SecurityFilterChain mvcSecurityFilterChain(
                HttpSecurity http,
                @Value("${test.secured:false}") boolean secured,
                @Value("${test.cookie-csrf:false}") boolean cookieCsrf)
                throws Exception {
            if (cookieCsrf) {
                // Single-page application setup: exposes a masked token, but accepts only the cookie's raw token.
                return http.csrf(csrf -> csrf.csrfTokenRepository(CookieCsrfTokenRepository.withHttpOnlyFalse())
                                .csrfTokenRequestHandler(new XorCsrfTokenRequestAttributeHandler()::handle))
                        .build();
            }
            return secured
                    ? http.authorizeHttpRequests(
                                    requests -> requests.anyRequest().authenticated())
                            .httpBasic(Customizer.withDefaults())
                            .formLogin(Customizer.withDefaults())
                            .build()
                    : http.csrf(csrf -> csrf.disable())
                            .headers(headers -> headers.disable())
                            .build();
        }

        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
        SecurityWebFilterChain webFluxSecurityFilterChain(
                ServerHttpSecurity http, @Value("${test.secured:false}") boolean secured) {
            return secured
                    ? http.authorizeExchange(
                                    exchanges -> exchanges.anyExchange().authenticated())
                            .httpBasic(Customizer.withDefaults())
                            .formLogin(Customizer.withDefaults())
                            .build()
                    : http.csrf(csrf -> csrf.disable())
                            .headers(headers -> headers.disable())
                            .build();
        }
    }
}
