-- Reads one page of the set of queues that RedisDelayQueueUtil has written to.
-- Keys:      utility-queues
-- Arguments: [1] the SSCAN cursor, 0 at the start.
-- Result:    the next cursor, 0 at the end; the queue codes.
-- On retry:  read-only.
return redis.call('SSCAN', KEY.utility_queues, ARGV[1], 'COUNT', '500')
