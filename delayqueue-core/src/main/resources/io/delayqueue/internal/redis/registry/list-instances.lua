-- Lists the live instances that have consumers.
-- Keys:      instances (last heartbeat by instance id)
-- Arguments: none.
-- Result:    the ids of up to 10,000 instances with a heartbeat in the last 4 s, separated by spaces.
-- On retry:  read-only.
--include read-clock
local HEARTBEAT_TIMEOUT_MILLIS = 4000
return table.concat(redis.call('ZRANGE', KEY.instances, formatInt(now - HEARTBEAT_TIMEOUT_MILLIS),
  formatInt(now + HEARTBEAT_TIMEOUT_MILLIS), 'BYSCORE', 'LIMIT', '0', '10000'), ' ')
