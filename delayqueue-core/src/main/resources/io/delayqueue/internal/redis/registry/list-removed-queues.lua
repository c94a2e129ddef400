-- Lists the unregistered queues that are due for their recheck (see unregister-queues.lua), after dropping those that
-- the caller has rechecked.
-- Keys:      forgotten (removed queues by removal time)
-- Arguments: [1] the ms from a queue's removal to its recheck. From [2]: the codes of the rechecked queues.
-- Result:    up to 500 queue codes.
-- On retry:  idempotent.
--include read-clock
local cutoffTime = now - ARGV[1]
for i = 2, #ARGV do
  -- A queue that has been removed again since `cutoffTime` needs another recheck.
  if (tonumber(redis.call('ZMSCORE', KEY.forgotten, ARGV[i])[1]) or 0) <= cutoffTime then
    redis.call('ZREM', KEY.forgotten, ARGV[i])
  end
end
return redis.call('ZRANGE', KEY.forgotten, '-inf', formatInt(cutoffTime), 'BYSCORE', 'LIMIT', '0', '500')
