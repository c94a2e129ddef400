package com.example.shop;

import io.delayqueue.GiveUpException;
import io.delayqueue.TypedQueue;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.QueueCode;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Component;

/** Sends a sealed payload through a typed queue to a listener, and from there to a dead listener. */
@Component
class Refunds {
    private final TypedQueue<Payment> byType;
    private final CompletableFuture<Payment> refunded = new CompletableFuture<>();

    @Autowired
    @QueueCode("payments")
    TypedQueue<Card> byCode;

    sealed interface Payment {}

    record Card(String number) implements Payment {}

    Refunds(TypedQueue<Payment> byType) {
        this.byType = byType;
    }

    @DelayQueueListener("payments")
    void charge(Payment payment) {
        throw new GiveUpException("Declined");
    }

    @DelayQueueDeadListener("payments")
    void refund(Payment payment) {
        refunded.complete(payment);
    }

    Payment roundTrip(Card card) throws Exception {
        byCode.cancel("none");
        byType.schedule(card, Duration.ZERO);
        return refunded.get(60, TimeUnit.SECONDS);
    }
}
