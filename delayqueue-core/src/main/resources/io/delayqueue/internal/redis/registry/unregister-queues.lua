-- Removes deleted queues from the registry. Another instance may have recreated one concurrently, so each is listed in
-- `forgotten` until it has been rechecked: see list-removed-queues.lua.
-- Keys:      queues, forgotten (removed queues by removal time)
-- Arguments: the queue codes.
-- Result:    how many of them were registered.
-- On retry:  postpones the recheck.
--include read-clock
-- At maxmemory Redis checks only a script's first write, and accepts a deletion, so a no-op one comes first.
redis.call('SREM', KEY.queues, '')
for _, queueCode in ipairs(ARGV) do
  redis.call('ZADD', KEY.forgotten, formatInt(now), queueCode)
end
return redis.call('SREM', KEY.queues, unpack(ARGV))
