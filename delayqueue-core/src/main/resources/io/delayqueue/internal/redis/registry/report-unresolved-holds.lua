-- Records that a queue has timed-out held (uncommitted) changes that await an instance with their transaction log.
-- Keys:      meta, unresolved (queue codes by the time of their latest report)
-- Arguments: [1] the queue code.
-- Result:    0.
-- On retry:  updates the time.
--include read-clock
--include allow-writes-at-maxmemory
allowWritesAtMaxmemory()
local previousTime = tonumber(redis.call('ZSCORE', KEY.unresolved, ARGV[1]))
-- Resolvers detect a new report by a different time.
redis.call('ZADD', KEY.unresolved, formatInt(previousTime == now and now + 1 or now), ARGV[1])
return 0
