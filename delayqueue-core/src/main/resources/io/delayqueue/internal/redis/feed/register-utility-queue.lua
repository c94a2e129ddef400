-- Adds a queue to the set of those that RedisDelayQueueUtil has written to.
-- Keys:      utility-queues
-- Arguments: [1] the queue code.
-- Result:    1 if it was added, 0 if it was present.
-- On retry:  idempotent.
return redis.call('SADD', KEY.utility_queues, ARGV[1])
