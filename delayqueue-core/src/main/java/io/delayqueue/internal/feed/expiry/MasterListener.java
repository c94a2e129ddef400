package io.delayqueue.internal.feed.expiry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.redis.FeedScriptExecutor;
import io.delayqueue.internal.store.StoreException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.client.BaseRedisPubSubListener;
import org.redisson.client.ChannelName;
import org.redisson.client.RedisClient;
import org.redisson.client.RedisPubSubConnection;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.protocol.pubsub.PubSubType;

/**
 * Subscribes to one Redis master's key expiry events and the leader's checkpoints, on a dedicated connection.
 * Redisson's topics are not used, because they miss masters that join later and do not always resubscribe after a
 * failover. No method blocks on Redis.
 */
@RequiredArgsConstructor
final class MasterListener {

    final ExpiryEventBuffer eventBuffer = new ExpiryEventBuffer();
    final KeyspaceNotificationChecker notificationChecker;

    private final RedisClient client;
    private final ExpiryEventListener eventListener;
    private @Nullable CompletableFuture<RedisPubSubConnection> connectionFuture;
    private volatile @Nullable String subscriptionError = "not yet subscribed";
    private volatile long lastMessageNanos = System.nanoTime();

    /** Receives the subscription's events, on Redisson's threads. */
    interface ExpiryEventListener {
        void onKeyExpired(ExpiryEventBuffer eventBuffer, byte[] key);

        void onCheckpoint(ExpiryEventBuffer eventBuffer, String channel, String checkpoint);

        /** Called when the subscription is established. Earlier events may have been missed. */
        void onSubscribed();

        void onConnectionLost();
    }

    /**
     * Returns the channel of Redis's expiry events. Checkpoint channels add a suffix to it, so one pattern subscription
     * receives both in order, while other subscribers of this channel receive no checkpoints.
     */
    String getExpiryChannel() {
        return "__keyevent@" + client.getConfig().getDatabase() + "__:expired";
    }

    boolean isSubscribed() {
        return subscriptionError == null;
    }

    @Nullable
    String getError() {
        String cause = subscriptionError;
        return cause == null
                ? notificationChecker.getError()
                : "Not subscribed to expiry events on " + notificationChecker.getAddress() + ": " + cause;
    }

    /** Connects, or reconnects if the connection failed or received nothing since {@code idleCutoffNanos}. */
    void ensureConnected(long idleCutoffNanos) {
        if (connectionFuture != null && connectionFuture.isDone()) {
            boolean connectionFailed = connectionFuture.isCompletedExceptionally() || !isSubscribed();
            if (connectionFailed || lastMessageNanos - idleCutoffNanos < 0) {
                subscriptionError = connectionFailed ? subscriptionError : "the connection exceeded its idle timeout";
                close();
            }
        }
        if (connectionFuture == null) {
            connectionFuture = FeedScriptExecutor.callTranslatingExceptions(
                    () -> client.connectPubSubAsync().toCompletableFuture().thenCompose(this::subscribe));
            connectionFuture.exceptionally(error -> {
                subscriptionError = StoreException.of(error).getMessage();
                return null;
            });
        }
        if (isSubscribed()) {
            notificationChecker.checkIfDue();
        }
    }

    private CompletableFuture<RedisPubSubConnection> subscribe(RedisPubSubConnection pubSubConnection) {
        String expiryChannel = getExpiryChannel();
        ChannelName pattern = new ChannelName(expiryChannel + "*");
        CompletableFuture<Void> subscribeFuture = new CompletableFuture<>();
        pubSubConnection.addListener(pattern, new BaseRedisPubSubListener() {
            @Override
            public void onStatus(PubSubType type, CharSequence channel) {
                subscribeFuture.complete(null);
            }

            @Override
            public void onPatternMessage(CharSequence matchedPattern, CharSequence channel, Object message) {
                lastMessageNanos = System.nanoTime();
                if (expiryChannel.equals(channel.toString())) {
                    notificationChecker.onExpiryReceived();
                    eventListener.onKeyExpired(eventBuffer, (byte[]) message);
                } else {
                    eventListener.onCheckpoint(eventBuffer, channel.toString(), new String((byte[]) message, UTF_8));
                }
            }
        });
        pubSubConnection.psubscribe(subscribeFuture, ByteArrayCodec.INSTANCE, pattern);
        return subscribeFuture.orTimeout(3, SECONDS).handle((ignoredResult, error) -> {
            if (error != null) {
                pubSubConnection.closeAsync();
                throw new CompletionException(error);
            }
            lastMessageNanos = System.nanoTime();
            subscriptionError = null;
            notificationChecker.scheduleRecheck();
            eventListener.onSubscribed();
            pubSubConnection.getChannel().closeFuture().addListener(closeFuture -> {
                if (!pubSubConnection.isClosed()) {
                    subscriptionError = "the connection was closed";
                    eventListener.onConnectionLost();
                }
            });
            return pubSubConnection;
        });
    }

    void close() {
        if (connectionFuture != null) {
            connectionFuture.thenAccept(RedisPubSubConnection::closeAsync);
            connectionFuture = null;
        }
    }
}
