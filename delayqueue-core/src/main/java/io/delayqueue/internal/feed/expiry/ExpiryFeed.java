package io.delayqueue.internal.feed.expiry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.feed.FeedClient;
import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.feed.Utf8;
import io.delayqueue.internal.json.JsonTrees;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * A feed that creates a message for each expired Redis key with a given prefix. Every instance subscribes to keyspace
 * notifications, but only the leader, which holds the {@link ExpiryLeaderLease}, forwards them to the queue. The other
 * instances buffer the events that the leader's checkpoints have not confirmed, and forward them on becoming leader.
 */
@Slf4j
public final class ExpiryFeed extends FeedThread {

    private static final Pattern CHECKPOINT_PATTERN = Pattern.compile("\\S+ \\d{1,18} \\d{1,18}");
    /** Exceeds the interval without checkpoints that follows a leader's crash. */
    private static final Duration CONNECTION_IDLE_TIMEOUT = ExpiryLeaderLease.LEASE_DURATION.plusSeconds(3);

    private static final Duration EVENT_RETENTION = Duration.ofSeconds(20);

    /** How long a leader keeps the lease while unsubscribed from a master. Shorter than {@link #EVENT_RETENTION}. */
    private static final Duration UNSUBSCRIBED_TIMEOUT = Duration.ofSeconds(8);

    private final byte[] keyPrefix;
    private final byte[] internalKeyPrefix;
    private final FeedWriter feedWriter;
    private final MasterListenerRegistry listenerRegistry;
    private final ExpiryLeaderLease leaderLease;
    private final CompletableFuture<Boolean> readyFuture = new CompletableFuture<>();
    private final AtomicBoolean eventGapDetected = new AtomicBoolean();
    private final AtomicBoolean leaseReleased = new AtomicBoolean();
    private final AtomicLong droppedEventCount = new AtomicLong();
    /** Keys drained from the event buffers and not yet added to {@code feedWriter}. Only the feed's thread uses it. */
    private final Deque<byte[]> pendingKeys = new ArrayDeque<>();

    private volatile long lastDropNanos;
    private volatile boolean masterCheckRequested = true;
    private long lastMasterCheckNanos = System.nanoTime();
    private long lastAllSubscribedNanos = System.nanoTime();
    private long responsiveSinceNanos = System.nanoTime();

    /** Creates the feed without starting it. {@code configureRedis} lets it set {@code notify-keyspace-events}. */
    public ExpiryFeed(
            String queueCode, FeedClient client, String keyPrefix, boolean configureRedis, FeedWriter feedWriter) {
        super(queueCode, "key-expiry");
        this.keyPrefix = keyPrefix.replace("*", "").getBytes(UTF_8);
        // Two keys that differ only in their hash tags share the prefix that all of this library's keys have.
        byte[] sharedKey = client.scripts().getSharedKey("").getBytes(UTF_8);
        byte[] queueKey = client.scripts().getQueueKey("a", "").getBytes(UTF_8);
        this.internalKeyPrefix = Arrays.copyOf(sharedKey, Arrays.mismatch(sharedKey, queueKey));
        this.feedWriter = feedWriter;
        this.listenerRegistry = new MasterListenerRegistry(client, configureRedis, new ExpiryEventHandler());
        this.leaderLease = new ExpiryLeaderLease(queueCode, client);
    }

    @Override
    protected long runStep() {
        if (masterCheckRequested
                || System.nanoTime() - lastMasterCheckNanos > MILLISECONDS.toNanos(readyFuture.isDone() ? 900 : 50)) {
            masterCheckRequested = false;
            lastMasterCheckNanos = System.nanoTime();
            // An idle connection counts as dead only while Redis is responsive, when some leader publishes checkpoints.
            boolean isRedisResponsive = lastMasterCheckNanos - responsiveSinceNanos > CONNECTION_IDLE_TIMEOUT.toNanos();
            listenerRegistry.refreshListeners(lastMasterCheckNanos
                    - (isRedisResponsive ? CONNECTION_IDLE_TIMEOUT : Duration.ofDays(365)).toNanos());
            if (listenerRegistry.getListeners().stream().allMatch(MasterListener::isSubscribed)) {
                lastAllSubscribedNanos = lastMasterCheckNanos;
            } else if (lastMasterCheckNanos - lastAllSubscribedNanos > UNSUBSCRIBED_TIMEOUT.toNanos()) {
                lastAllSubscribedNanos = lastMasterCheckNanos;
                eventGapDetected.set(true);
            }
        }
        if (!readyFuture.isDone()) {
            if (!listenerRegistry.isReady() && System.nanoTime() - responsiveSinceNanos < SECONDS.toNanos(2)) {
                return 10;
            }
            eventGapDetected.set(false);
            readyFuture.complete(true);
        }
        if (leaseReleased.getAndSet(false) || leaderLease.getMillisUntilRenewal() <= 0) {
            renewLease();
        }
        storePendingKeys();
        boolean hasMoreKeys = leaderLease.canForward() && forwardBufferedKeys(Long.MAX_VALUE);
        long drainedCheckpoint = listenerRegistry.getMinDrainedCheckpoint();
        if (!hasMoreKeys && eventGapDetected.getAndSet(false) && leaderLease.isHeld()) {
            // This instance may have missed events that another has buffered, so let that one become leader.
            leaderLease.release(getExpiryChannel());
        } else if (!eventGapDetected.get()) {
            leaderLease.advanceForwardedCheckpoint(drainedCheckpoint);
        }
        feedWriter.publishDeadLetterEvents();
        return hasMoreKeys ? 0 : Math.max(0, Math.min(900, leaderLease.getMillisUntilRenewal()));
    }

    private void renewLease() {
        try {
            leaderLease.acquireOrRenew(getExpiryChannel());
        } catch (StoreException failure) {
            responsiveSinceNanos = System.nanoTime();
            throw failure;
        }
        if (!leaderLease.isHeld()) {
            listenerRegistry.getEventBuffers().forEach(eventBuffer -> eventBuffer.evictOlderThan(EVENT_RETENTION));
        }
    }

    private String getExpiryChannel() {
        return listenerRegistry.getListeners().iterator().next().getExpiryChannel();
    }

    /** Forwards one batch of keys per buffer, up to {@code maxCheckpoint}, and returns whether there were any. */
    private boolean forwardBufferedKeys(long maxCheckpoint) {
        listenerRegistry
                .getEventBuffers()
                .forEach(eventBuffer -> eventBuffer.drainTo(
                        pendingKeys, Partition.MAX_BATCH_SIZE, leaderLease.instanceId, maxCheckpoint));
        boolean hasKeys = !pendingKeys.isEmpty();
        storePendingKeys();
        return hasKeys;
    }

    /** Stores {@code pendingKeys}. A key is removed only after {@code feedWriter} has it, so a failure loses none. */
    private void storePendingKeys() {
        while (!pendingKeys.isEmpty()) {
            byte[] key = pendingKeys.element();
            leaderLease.onKeysForwarded();
            try {
                feedWriter.addMessageDueNow(JsonTrees.write(Utf8.decode(key)));
            } catch (IllegalArgumentException e) {
                feedWriter.addDeadLetter(FeedWriter.generateId(), key, String.valueOf(e.getMessage()));
            }
            pendingKeys.remove();
        }
        feedWriter.flush();
    }

    /** If this is the leader, forwards exactly the keys before a final checkpoint, where the next leader resumes. */
    @Override
    protected void onStop() {
        try {
            if (leaderLease.isHeld() && getStatus().healthy()) {
                long finalCheckpoint = leaderLease.acquireOrRenew(getExpiryChannel());
                long deadlineNanos = System.nanoTime() + ExpiryLeaderLease.LEASE_DURATION.toNanos() / 2;
                while (leaderLease.isHeld()
                        && listenerRegistry.getMinDrainedCheckpoint() < finalCheckpoint
                        && System.nanoTime() - deadlineNanos < 0) {
                    awaitWakeup(forwardBufferedKeys(finalCheckpoint) ? 0 : MILLISECONDS.toNanos(5));
                }
                leaderLease.advanceForwardedCheckpoint(
                        eventGapDetected.get() ? 0 : listenerRegistry.getMinDrainedCheckpoint());
                leaderLease.release(getExpiryChannel());
            }
        } finally {
            listenerRegistry.close();
        }
    }

    @Override
    protected void awaitReady() {
        readyFuture.copy().completeOnTimeout(false, 3, SECONDS).join();
    }

    @Override
    protected @Nullable String getError() {
        boolean droppedRecently =
                droppedEventCount.get() > 0 && System.nanoTime() - lastDropNanos < TimeUnit.MINUTES.toNanos(1);
        return droppedRecently
                ? droppedEventCount + " expiry events were dropped, because the event buffer was full."
                : listenerRegistry.getError();
    }

    private final class ExpiryEventHandler implements MasterListener.ExpiryEventListener {

        @Override
        public void onKeyExpired(ExpiryEventBuffer eventBuffer, byte[] key) {
            if (!startsWith(key, keyPrefix) || startsWith(key, internalKeyPrefix)) {
                return;
            }
            if (!eventBuffer.offerKey(key)) {
                lastDropNanos = System.nanoTime();
                if (droppedEventCount.getAndIncrement() % 100_000 == 0) {
                    log.warn(
                            "The key-expiry buffer of queue '{}' is full; {} expiry events were dropped",
                            getQueueCode(),
                            droppedEventCount);
                }
            } else if (leaderLease.isHeld()) {
                wakeUp();
            }
        }

        @Override
        public void onCheckpoint(ExpiryEventBuffer eventBuffer, String channel, String checkpoint) {
            if (channel.endsWith("expired" + leaderLease.channelSuffix)
                    && CHECKPOINT_PATTERN.matcher(checkpoint).matches()) {
                String[] checkpointFields = checkpoint.split(" ", 3);
                boolean isLocalInstance = checkpointFields[0].equals(leaderLease.instanceId);
                long sequence = Long.parseLong(checkpointFields[1]);
                eventBuffer.addCheckpoint(
                        checkpointFields[0], sequence, isLocalInstance ? -1 : Long.parseLong(checkpointFields[2]));
                if (!isLocalInstance && sequence == ExpiryLeaderLease.RELEASE_SEQUENCE) {
                    leaseReleased.set(true);
                    wakeUp();
                }
            }
        }

        @Override
        public void onSubscribed() {
            eventGapDetected.set(true);
            onConnectionLost();
        }

        @Override
        public void onConnectionLost() {
            masterCheckRequested = true;
            wakeUp();
        }
    }

    private static boolean startsWith(byte[] key, byte[] prefixBytes) {
        return key.length >= prefixBytes.length
                && Arrays.equals(key, 0, prefixBytes.length, prefixBytes, 0, prefixBytes.length);
    }
}
