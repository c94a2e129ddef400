package io.delayqueue.sample;

import com.jayway.jsonpath.JsonPath;
import java.util.List;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** Sends HTTP requests to the sample, and returns error responses instead of throwing. */
final class SampleHttpClient {

    private final RestClient client;

    SampleHttpClient(int port) {
        client = RestClient.builder()
                .baseUrl("http://127.0.0.1:" + port)
                .requestFactory(new JdkClientHttpRequestFactory())
                .build();
    }

    record Response(int status, String body) {
        String getField(String jsonPath) {
            Object value = JsonPath.read(body, jsonPath);
            return String.valueOf(value);
        }

        List<String> getFields(String jsonPath) {
            List<Object> values = JsonPath.read(body, jsonPath);
            return values.stream().map(String::valueOf).toList();
        }
    }

    Response get(String path) {
        return sendRequest(client.method(HttpMethod.GET).uri(path));
    }

    Response post(String path) {
        return sendRequest(client.post().uri(path));
    }

    Response postWebhookToPartner(String idempotencyKey) {
        return sendRequest(client.post()
                .uri("/partner/inbox")
                .header("Idempotency-Key", idempotencyKey)
                .contentType(MediaType.APPLICATION_JSON)
                .body("{\"event\": \"direct\"}"));
    }

    private static Response sendRequest(RestClient.RequestBodySpec request) {
        return request.exchange((httpRequest, response) ->
                new Response(response.getStatusCode().value(), String.valueOf(response.bodyTo(String.class))));
    }
}
