-- Creates a partition if necessary, and advances its epoch to [1], so that scripts reject callers with an older one.
-- Keys:      meta, messages, holds (deadlines of uncommitted changes), dead (dead-letter keys by time)
-- Arguments: [1] the epoch; 0 fences no caller.
-- Result:    1 if the partition is in use: it is paused or has a message in any state. Otherwise 0.
-- On retry:  idempotent.
local epoch = redis.call('HGET', KEY.meta, 'epoch')
if not epoch or tonumber(epoch) < tonumber(ARGV[1]) then
  -- At maxmemory Redis checks only a script's first write, and accepts a deletion. This no-op one lets consumers start.
  redis.call('HDEL', KEY.meta, '')
  if redis.call('HSETNX', KEY.meta, 'format', Format.OLDEST) == 1 then
    -- A new partition has nothing to index: see include/index-secondary-keys.lua and include/index-series.lua.
    redis.call('HSET', KEY.meta, 'secondary', 'none', 'series-scan', 'none')
  end
  redis.call('HSET', KEY.meta, 'epoch', ARGV[1])
end
return math.min(1, redis.call('EXISTS', KEY.messages, KEY.holds, KEY.dead) + redis.call('HEXISTS', KEY.meta, 'paused'))
