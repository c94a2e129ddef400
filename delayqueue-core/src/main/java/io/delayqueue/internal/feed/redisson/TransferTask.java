package io.delayqueue.internal.feed.redisson;

import org.redisson.RedissonKeys;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.Codec;

/**
 * Redisson's task that moves an RDelayedQueue's due values to its deque, from construction until {@code destroy()}.
 * Unlike {@code RedissonClient.getDelayedQueue}, it takes a literal key and does not call the client's NameMapper.
 */
@SuppressWarnings("deprecation") // Applications that share the queue still use RDelayedQueue.
public final class TransferTask extends org.redisson.RedissonDelayedQueue<Object> {

    /** Starts the task, and blocks until it has subscribed to the queue's channel. */
    public TransferTask(RedissonClient redisson, String dequeKey, Codec codec) {
        super(codec, ((RedissonKeys) redisson.getKeys()).getCommandExecutor(), dequeKey);
    }

    @Override
    protected void setName(String dequeKey) {
        name = dequeKey;
    }
}
