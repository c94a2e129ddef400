package io.delayqueue.sample;

import io.delayqueue.DelayQueueException;
import org.springframework.beans.TypeMismatchException;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** Maps exceptions to HTTP problem detail responses. */
@RestControllerAdvice(basePackageClasses = SampleApplication.class)
@Order(Ordered.HIGHEST_PRECEDENCE)
final class ProblemDetailAdvice {

    @ExceptionHandler
    ProblemDetail handleInvalidInput(IllegalArgumentException e) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.BAD_REQUEST, e.getMessage());
    }

    @ExceptionHandler
    ProblemDetail handleTypeMismatch(TypeMismatchException e) {
        return ProblemDetail.forStatusAndDetail(
                HttpStatus.BAD_REQUEST,
                e.getPropertyName() + ": " + e.getMostSpecificCause().getMessage());
    }

    @ExceptionHandler
    ProblemDetail handleRedisUnavailable(DelayQueueException e) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, "Redis did not confirm the request.");
    }
}
