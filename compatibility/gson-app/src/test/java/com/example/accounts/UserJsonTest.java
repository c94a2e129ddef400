package com.example.accounts;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.util.ClassUtils;
import org.springframework.web.client.RestTemplate;

class UserJsonTest extends WebTest {
    private static final String EXPECTED_JSON = "{\"user_name\":\"ann\"}";

    private final RestTemplate client = new RestTemplate();

    @Test
    void controllerWritesWithGson() {
        assertThat(client.getForObject(baseUrl + "/user", String.class)).isEqualTo(EXPECTED_JSON);
    }

    @Test
    void restTemplateWritesAndReadsWithGson() {
        assertThat(client.postForObject(baseUrl + "/echo", new User("ann", "secret"), String.class))
                .isEqualTo(EXPECTED_JSON);
        assertThat(client.getForObject(baseUrl + "/user", User.class).getName()).isEqualTo("ann");
    }

    @Test
    void classPathHasNoJacksonMapperOrModule() {
        assertThat(ClassUtils.isPresent("com.fasterxml.jackson.databind.ObjectMapper", null))
                .isFalse();
        assertThat(ClassUtils.isPresent("tools.jackson.databind.ObjectMapper", null))
                .isFalse();
        assertThat(ClassLoader.getSystemResource("META-INF/services/com.fasterxml.jackson.databind.Module"))
                .isNull();
    }
}
