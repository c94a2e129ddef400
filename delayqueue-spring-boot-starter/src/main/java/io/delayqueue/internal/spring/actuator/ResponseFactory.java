package io.delayqueue.internal.spring.actuator;

import io.delayqueue.DelayQueueException;
import io.delayqueue.UnknownQueueException;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.util.MimeTypeUtils;

/** Creates the endpoint's JSON responses and maps exceptions to HTTP status codes. */
final class ResponseFactory {

    private ResponseFactory() {}

    static WebEndpointResponse<byte[]> createResponse(boolean showsValues, Supplier<Object> bodySupplier) {
        try {
            return createJsonResponse(200, ResponseSerializer.serialize(bodySupplier.get(), showsValues));
        } catch (ClientErrorException e) {
            return createErrorResponse(e.status, e);
        } catch (UnknownQueueException e) {
            return createErrorResponse(404, e);
        } catch (IllegalArgumentException e) {
            return createErrorResponse(400, e);
        } catch (DelayQueueException e) {
            Object errorBody =
                    Map.of("problem", String.valueOf(e.getMessage()), "mayHaveTakenEffect", e.mayHaveTakenEffect());
            return createJsonResponse(503, ResponseSerializer.serialize(errorBody, false));
        }
    }

    static WebEndpointResponse<byte[]> createErrorResponse(int status, RuntimeException cause) {
        return createJsonResponse(status, serializeError(String.valueOf(cause.getMessage())));
    }

    static byte[] serializeError(String message) {
        return ResponseSerializer.serialize(Map.of("problem", message), false);
    }

    private static WebEndpointResponse<byte[]> createJsonResponse(int status, byte[] json) {
        return new WebEndpointResponse<>(json, status, MimeTypeUtils.APPLICATION_JSON);
    }
}
