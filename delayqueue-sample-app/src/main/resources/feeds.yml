delayqueue:
  queues:
    # The queue "coupon" needs no setting: RedisDelayQueueUtil adds to it.
    invoice:
      feeds.redisson.enabled: true
    notice:
      feeds:
        list.key: sample:notices
        sorted-set.key: sample:notice-times
    session-end:
      feeds.key-expiry:
        prefix: "sample:session:"
        # Adds E and x to notify-keyspace-events on the Redis that the sample runs on.
        configure-redis: true
