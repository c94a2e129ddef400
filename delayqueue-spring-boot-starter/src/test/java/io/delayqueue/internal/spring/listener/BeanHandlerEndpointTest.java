package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.PayloadCodec;
import io.delayqueue.json.Jackson2Codec;
import io.delayqueue.json.Jackson3Codec;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.std.ToStringSerializer;

class BeanHandlerEndpointTest {

    record Order(String id, Instant at) {}

    static class ListRecordingHandler<E> extends RecordingHandler<List<E>> {
        ListRecordingHandler(String queueCode) {
            super(queueCode);
        }
    }

    static class OrderListRecordingHandler extends ListRecordingHandler<Order> {
        OrderListRecordingHandler(String queueCode) {
            super(queueCode);
        }
    }

    static class HandlerConfiguration {

        /** Depends on the service, and schedules a message before the application is ready. */
        @Bean
        RecordingHandler<Order> generic(DelayQueueService service) {
            service.schedule("generic", ORDER, Duration.ZERO);
            return new RecordingHandler<>("generic");
        }

        @Bean
        @SuppressWarnings("rawtypes")
        RecordingHandler<Map> raw() {
            return new RecordingHandler<>("raw");
        }

        @Bean
        RecordingHandler<Map<String, ?>> wildcard() {
            return new RecordingHandler<>("wildcard");
        }

        @Bean
        DelayQueueHandler<?> jdkProxy() {
            return (DelayQueueHandler<?>) new ProxyFactory(new OrderListRecordingHandler("jdkProxy")).getProxy();
        }

        @Bean
        DelayQueueHandler<?> classProxy() {
            ProxyFactory factory = new ProxyFactory(new OrderListRecordingHandler("classProxy"));
            factory.setProxyTargetClass(true);
            return (DelayQueueHandler<?>) factory.getProxy();
        }
    }

    private static final Order ORDER = new Order("42", Instant.parse("2030-01-01T00:00:00Z"));

    @Test
    void eachHandlerReceivesDeclaredPayloadType() throws Exception {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(HandlerConfiguration.class)
                .run()) {
            DelayQueueService service = context.getBean(DelayQueueService.class);
            assertThat(context.getBean("generic", RecordingHandler.class).awaitNextPayload())
                    .isEqualTo(ORDER);
            for (String queueCode : List.of("raw", "wildcard")) {
                service.schedule(queueCode, ORDER, Duration.ZERO);
                assertThat(context.getBean(queueCode, RecordingHandler.class).awaitNextPayload())
                        .isEqualTo(Map.of("id", "42", "at", "2030-01-01T00:00:00Z"));
            }
            for (String queueCode : List.of("jdkProxy", "classProxy")) {
                service.schedule(queueCode, List.of(ORDER), Duration.ZERO);
                assertThat(((RecordingHandler<?>) AopProxyUtils.getSingletonTarget(context.getBean(queueCode)))
                                .awaitNextPayload())
                        .isEqualTo(List.of(ORDER));
            }
        }
    }

    static class Jackson3Configuration {
        @Bean
        JsonMapper mapper() {
            return JsonMapper.builder()
                    .addModule(new SimpleModule().addSerializer(Order.class, ToStringSerializer.instance))
                    .build();
        }
    }

    static class Jackson2Configuration {
        @Bean
        com.fasterxml.jackson.databind.Module module() {
            return new com.fasterxml.jackson.databind.module.SimpleModule()
                    .addSerializer(Order.class, com.fasterxml.jackson.databind.ser.std.ToStringSerializer.instance);
        }
    }

    @Test
    void applicationJacksonModulesAreApplied() {
        Map.of(Jackson3Configuration.class, Jackson3Codec.class, Jackson2Configuration.class, Jackson2Codec.class)
                .forEach((configurationClass, expectedCodecType) -> {
                    try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                                    configurationClass)
                            .run()) {
                        PayloadCodec codec = context.getBean(PayloadCodec.class);
                        assertThat(codec).isInstanceOf(expectedCodecType);
                        assertThat(new String(codec.write(ORDER), StandardCharsets.UTF_8))
                                .isEqualTo("\"" + ORDER + "\"");
                    }
                });
    }
}
