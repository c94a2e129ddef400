package io.delayqueue.sample.traffic;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Simulates a call to a remote service that has random latency and fails with probability {@code failureRate}. */
record FlakyHandler(String queueCode, int meanLatencyMillis, double failureRate, List<String> errorMessages)
        implements DelayQueueHandler<Purchase> {

    @Override
    public void execute(Purchase purchase, Delivery delivery) throws IOException, InterruptedException {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        Thread.sleep(random.nextInt(2 * meanLatencyMillis));
        if (random.nextDouble() < failureRate) {
            String errorMessage =
                    errorMessages.get(random.nextInt(errorMessages.size())) + " (order " + purchase.orderId() + ")";
            // HTTP 422 means that the request is invalid, so a retry cannot succeed.
            if (errorMessage.startsWith("422")) {
                throw new GiveUpException(errorMessage);
            }
            throw new IOException(errorMessage);
        }
    }
}
