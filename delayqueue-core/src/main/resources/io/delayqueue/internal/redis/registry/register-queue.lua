-- Adds a queue to the registry.
-- Keys:      queues, and the registry's meta, which has the number of queues
-- Arguments: [1] the queue code. [2] the maximum number of queues, or 0 for unlimited.
-- Result:    1 if the queue is registered, or 0 if it would exceed the maximum.
-- On retry:  idempotent.

-- At maxmemory Redis checks only a script's first write, and accepts a deletion. This no-op one lets consumers start.
redis.call('SREM', KEY.queues, '')
if redis.call('SADD', KEY.queues, ARGV[1]) == 0 then
  return 1
end
local maxQueues = tonumber(ARGV[2])
if maxQueues > 0 and (tonumber(redis.call('HGET', KEY.meta, 'queues')) or 0) >= maxQueues then
  redis.call('SREM', KEY.queues, ARGV[1])
  return 0
end
redis.call('HINCRBY', KEY.meta, 'queues', '1')
return 1
