package io.delayqueue.internal.redis.transport;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.support.DelayScheduler;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.client.RedisConnection;
import org.redisson.client.RedisConnectionException;
import org.redisson.client.RedisException;
import org.redisson.client.RedisResponseTimeoutException;
import org.redisson.client.RedisTimeoutException;
import org.redisson.client.codec.StringCodec;
import org.redisson.client.handler.CommandsQueue;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommands;

/**
 * One connection outside Redisson's pool, which writes requests in submission order without waiting for replies.
 * Redisson opens it, with the client's TLS settings, credentials and database. It never reconnects or resends: once it
 * is draining it accepts no request, and closes after the last has completed. Mutable state is guarded by {@code this};
 * requests are completed outside that lock.
 */
final class PipelinedConnection {

    /** Bounds the direct memory of written requests. Further requests are queued, until their timeout at most. */
    private static final int MAX_IN_FLIGHT_BYTES = 16 << 20;

    /** After this long without a reply, the connection may be dead, so new requests use another. */
    private static final long MIN_STALL_TIMEOUT_NANOS = SECONDS.toNanos(1);

    final long createdAtNanos = System.nanoTime();
    final CompletableFuture<Void> closeFuture = new CompletableFuture<>();

    private final Route route;
    private final long responseTimeoutNanos;
    private final long stallTimeoutNanos;
    private final long idleTimeoutNanos;
    private final CompletableFuture<RedisConnection> connectFuture = new CompletableFuture<>();
    private final Queue<Request> queuedRequests = new ArrayDeque<>();
    private final Queue<Request> inFlightRequests = new ArrayDeque<>();
    private @Nullable RedisConnection connection;
    private long inFlightBytes;
    private long lastProgressNanos = createdAtNanos;
    private boolean started;
    private boolean writeScheduled;
    private boolean draining;
    private volatile boolean replyReceived;

    @RequiredArgsConstructor
    private static final class Request extends CompletableFuture<Object> {
        final ScriptCall call;
        final int sizeBytes;

        /** When the request was queued, or later, written. The response timeout applies to each phase. */
        long startNanos = System.nanoTime();
    }

    PipelinedConnection(Route route, @Nullable PipelinedConnection predecessor, long idleTimeoutNanos) {
        long replicaTimeoutNanos = route.replicaWait().timeout().toNanos();
        this.route = route;
        this.idleTimeoutNanos = idleTimeoutNanos;
        this.responseTimeoutNanos =
                MILLISECONDS.toNanos(route.server().getConfig().getCommandTimeout()) + replicaTimeoutNanos;
        // The backoff limits the number of open connections while the server itself is unresponsive.
        this.stallTimeoutNanos = predecessor == null || predecessor.replyReceived
                ? MIN_STALL_TIMEOUT_NANOS + replicaTimeoutNanos
                : Math.min(2 * predecessor.stallTimeoutNanos, SECONDS.toNanos(600));
    }

    /** Sends the current step of {@code call}, or returns false if this connection is draining. */
    boolean offer(ScriptCall call, BiConsumer<@Nullable Object, @Nullable Throwable> callback) {
        Request request = new Request(call, call.getSizeBytes());
        request.whenComplete((reply, error) -> {
            removeCompleted(request, error == null);
            callback.accept(reply, error);
        });
        boolean isFirstRequest;
        synchronized (this) {
            draining |= !inFlightRequests.isEmpty() && request.startNanos - lastProgressNanos > stallTimeoutNanos;
            if (draining) {
                return false;
            }
            queuedRequests.add(request);
            isFirstRequest = !started;
            started = true;
        }
        if (isFirstRequest) {
            connect();
        }
        advance();
        return true;
    }

    void drain() {
        synchronized (this) {
            draining = true;
        }
        advance();
    }

    private void connect() {
        scheduleTimeoutCheck();
        connectFuture.thenAccept(this::onConnected).whenComplete((ignored, error) -> {
            if (error != null) {
                onClosed(RedisExceptionTranslator.translateConnectFailure(error));
            }
        });
        HedgedConnector.connect(route.server(), connectFuture, createdAtNanos);
    }

    private void onConnected(RedisConnection newConnection) {
        Channel channel = newConnection.getChannel();
        channel.closeFuture().addListener(future -> {
            if (!newConnection.isClosed()) {
                // Prevents Redisson's ConnectionWatchdog, which runs after this listener, from reconnecting.
                newConnection.closeAsync();
            }
            onClosed(new RedisConnectionException(describe("closed before the request was sent")));
        });
        // Redisson flushes after each command. This handler makes one system call for those written together.
        String queueHandlerName =
                channel.pipeline().context(CommandsQueue.class).name();
        channel.pipeline().addBefore(queueHandlerName, null, new FlushConsolidationHandler(256, true));
        channel.pipeline()
                .addBefore(
                        queueHandlerName,
                        null,
                        new ScriptCommand.Encoder(route.server().getConfig().getCommandMapper()));
        channel.pipeline().addLast(new PingFilter(this::hasNoRequests));
        synchronized (this) {
            connection = newConnection;
        }
        advance();
    }

    /** Schedules the write of queued requests, or closes the connection if it has drained. */
    private void advance() {
        RedisConnection openConnection;
        boolean shouldWrite;
        synchronized (this) {
            openConnection = connection;
            shouldWrite = !queuedRequests.isEmpty();
            if (openConnection == null || (shouldWrite ? writeScheduled : !isDrained())) {
                return;
            }
            writeScheduled = shouldWrite;
        }
        Channel channel = openConnection.getChannel();
        try {
            // Unlike closeAsync, closeIdleAsync does not report a disconnect to the client's ConnectionListener.
            channel.eventLoop().execute(shouldWrite ? () -> writeRequests(channel) : openConnection::closeIdleAsync);
        } catch (RejectedExecutionException e) {
            onClosed(new RedisConnectionException(describe("has no event loop"), e));
        }
    }

    /** Runs on the event loop. The requests that are written together share one WAIT. */
    private void writeRequests(Channel channel) {
        List<Request> requests = pollWritableRequests();
        if (requests.isEmpty()) {
            return;
        }
        ReplicaWait replicaWait = route.replicaWait();
        CompletableFuture<Integer> ackCount = replicaWait.replicaCount() == 0 ? null : new CompletableFuture<>();
        for (Request request : requests) {
            if (request.call.asking) {
                write(channel, new CommandData<>(new CompletableFuture<>(), null, RedisCommands.ASKING, new Object[0]));
            }
            write(
                    channel,
                    request.call.createCommand(ackCount == null ? request : replicaWait.deferReply(request, ackCount)));
        }
        if (ackCount != null) {
            Object[] params = {replicaWait.replicaCount(), replicaWait.timeout().toMillis()};
            write(channel, new CommandData<>(ackCount, StringCodec.INSTANCE, RedisCommands.WAIT, params));
        }
    }

    private static void write(Channel channel, CommandData<?, ?> command) {
        channel.writeAndFlush(command).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
    }

    private synchronized List<Request> pollWritableRequests() {
        writeScheduled = false;
        long nowNanos = System.nanoTime();
        if (inFlightRequests.isEmpty()) {
            lastProgressNanos = nowNanos;
        } else if (route.replicaWait().replicaCount() > 0) {
            // Redis runs nothing behind a WAIT, so the timeouts of several would add up.
            return List.of();
        }
        List<Request> requests = new ArrayList<>();
        while (!queuedRequests.isEmpty()
                && inFlightRequests.size() < route.getMaxInFlightCount()
                && inFlightBytes < MAX_IN_FLIGHT_BYTES) {
            Request request = queuedRequests.remove();
            request.startNanos = nowNanos;
            inFlightBytes += request.sizeBytes;
            inFlightRequests.add(request);
            requests.add(request);
        }
        return requests;
    }

    private void removeCompleted(Request request, boolean succeeded) {
        synchronized (this) {
            inFlightBytes -= inFlightRequests.remove(request) ? request.sizeBytes : 0;
            lastProgressNanos = System.nanoTime();
            replyReceived |= succeeded;
        }
        advance();
    }

    /** Checks all requests with one timer, which is the JDK's since Redisson's stops when the client shuts down. */
    private synchronized void scheduleTimeoutCheck() {
        if (isDrained()) {
            // Stops the attempts of a connect that is still pending. No request is left to complete.
            connectFuture.cancel(false);
        } else {
            long delayNanos = hasNoRequests() ? responseTimeoutNanos : responseTimeoutNanos / 30;
            DelayScheduler.SYSTEM.schedule(Math.min(delayNanos, SECONDS.toNanos(1)), () -> {
                try {
                    checkTimeouts();
                } finally {
                    scheduleTimeoutCheck();
                }
            });
        }
    }

    private void checkTimeouts() {
        long nowNanos = System.nanoTime();
        List<Request> sentRequests;
        List<Request> unsentRequests = new ArrayList<>();
        synchronized (this) {
            sentRequests = inFlightRequests.stream()
                    .takeWhile(request -> nowNanos - request.startNanos >= responseTimeoutNanos)
                    .toList();
            while (!queuedRequests.isEmpty()
                    && (!sentRequests.isEmpty()
                            || nowNanos - queuedRequests.element().startNanos >= responseTimeoutNanos)) {
                unsentRequests.add(queuedRequests.remove());
            }
            // With nothing in flight, a request stays queued only if the connect or the event loop is stalled.
            boolean isWriteStalled = !unsentRequests.isEmpty()
                    && inFlightRequests.isEmpty()
                    && nowNanos - createdAtNanos > stallTimeoutNanos;
            boolean isIdle = hasNoRequests() && nowNanos - lastProgressNanos > idleTimeoutNanos;
            draining |= !sentRequests.isEmpty() || isWriteStalled || isIdle;
        }
        advance();
        if (!sentRequests.isEmpty() || !unsentRequests.isEmpty()) {
            String problem = describe("got no reply within %d ms".formatted(responseTimeoutNanos / 1_000_000));
            failRequests(sentRequests, new RedisResponseTimeoutException(problem));
            failRequests(unsentRequests, new RedisTimeoutException(problem + ", so the request was not sent"));
        }
    }

    private void onClosed(Throwable unsentError) {
        List<Request> sentRequests;
        List<Request> unsentRequests;
        synchronized (this) {
            draining = true;
            connection = null;
            sentRequests = List.copyOf(inFlightRequests);
            unsentRequests = List.copyOf(queuedRequests);
            queuedRequests.clear();
        }
        closeFuture.complete(null);
        failRequests(sentRequests, new RedisException(describe("closed before the reply arrived")));
        failRequests(unsentRequests, unsentError);
    }

    private static void failRequests(List<Request> requests, Throwable error) {
        requests.forEach(request -> request.completeExceptionally(error));
    }

    private synchronized boolean hasNoRequests() {
        return queuedRequests.isEmpty() && inFlightRequests.isEmpty();
    }

    private boolean isDrained() {
        return draining && hasNoRequests();
    }

    private String describe(String problem) {
        return "The connection to " + route.server().getAddr() + " " + problem;
    }
}
