-- Records the heartbeat of an instance, which stands for those of all its idle consumers.
-- Keys:      instances (last heartbeat by instance id)
-- Arguments: [1] the instance's id.
-- Result:    1 if the instance had no heartbeat, otherwise 0.
-- On retry:  idempotent.
--include read-clock
local HEARTBEAT_RETENTION_MILLIS = 60000

local addedCount = redis.pcall('ZADD', KEY.instances, formatInt(now), ARGV[1])
-- Only a new instance grows the set. At maxmemory, Redis accepts a script's writes after a deletion.
if addedCount ~= 0 then
  redis.call('ZREMRANGEBYSCORE', KEY.instances, '-inf', formatInt(now - HEARTBEAT_RETENTION_MILLIS))
  redis.call('ZREMRANGEBYSCORE', KEY.instances, '(' .. formatInt(now), '+inf')
end
return type(addedCount) == 'number' and addedCount or redis.call('ZADD', KEY.instances, formatInt(now), ARGV[1])
