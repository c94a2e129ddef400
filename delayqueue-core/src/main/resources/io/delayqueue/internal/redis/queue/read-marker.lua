-- Reads the marker that shows whether a master has kept its data, and stores one if there is none. It also reads the
-- eviction policy, with INFO, because managed servers deny CONFIG.
-- Keys:      meta
-- Arguments: [1] a unique value for a new marker.
-- Result:    the marker; the eviction policy, or empty if the server does not report it.
-- On retry:  idempotent.
--include allow-writes-at-maxmemory
local memoryInfo = redis.pcall('INFO', 'memory')
local marker = redis.call('HGET', KEY.meta, 'marker')
if not marker then
  marker = ARGV[1]
  allowWritesAtMaxmemory()
  redis.call('HSET', KEY.meta, 'marker', marker)
end
return { marker, type(memoryInfo) == 'string' and memoryInfo:match('maxmemory_policy:(%S+)') or '' }
