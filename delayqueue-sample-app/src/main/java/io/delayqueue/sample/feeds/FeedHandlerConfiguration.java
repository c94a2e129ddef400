package io.delayqueue.sample.feeds;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Declares a handler for each queue. Handlers are independent of the feed, which feeds.yml configures. */
@Configuration(proxyBeanMethods = false)
final class FeedHandlerConfiguration {

    record Note(String text) {}

    private record RecordingHandler<T>(String queueCode, ReceivedMessageLog receivedMessages)
            implements DelayQueueHandler<T> {
        @Override
        public void execute(T payload, Delivery delivery) {
            receivedMessages.add(queueCode, payload);
        }
    }

    @Bean
    DelayQueueHandler<Note> couponHandler(ReceivedMessageLog receivedMessages) {
        return new RecordingHandler<>("coupon", receivedMessages);
    }

    @Bean
    DelayQueueHandler<Note> invoiceHandler(ReceivedMessageLog receivedMessages) {
        return new RecordingHandler<>("invoice", receivedMessages);
    }

    @Bean
    DelayQueueHandler<Note> noticeHandler(ReceivedMessageLog receivedMessages) {
        return new RecordingHandler<>("notice", receivedMessages);
    }

    @Bean
    DelayQueueHandler<String> sessionEndHandler(ReceivedMessageLog receivedMessages) {
        return new RecordingHandler<>("session-end", receivedMessages);
    }
}
