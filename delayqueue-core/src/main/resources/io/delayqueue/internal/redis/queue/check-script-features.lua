-- Uses the Lua libraries and the commands that scheduling and delivery need, so that it fails where they would.
-- A failed script is not rolled back. So each write is followed by a removal that has already succeeded once.
-- Keys:      meta, which is not changed; startup-check, which exists only while this script runs
-- Arguments: none.
-- Result:    1.
-- On retry:  changes nothing.
--include read-clock
--include allow-writes-at-maxmemory
local packed = struct.pack('>d', now)
local fields = cmsgpack.unpack(cmsgpack.pack({ 'time', formatInt(struct.unpack('>d', packed)) }))
local field = fields[bit.band(1, 1)]

-- A write after TIME requires effects replication.
allowWritesAtMaxmemory()
redis.call('HSET', KEY.startup_check, unpack(fields))
redis.call('HDEL', KEY.startup_check, field)
redis.call('HSETNX', KEY.startup_check, field, '')
redis.call('HDEL', KEY.startup_check, field)
redis.call('HINCRBY', KEY.startup_check, field, '1')
redis.call('HDEL', KEY.startup_check, field)
redis.call('HGET', KEY.startup_check, field)
redis.call('HMGET', KEY.startup_check, field)
redis.call('HRANDFIELD', KEY.startup_check, '1')

redis.call('ZREM', KEY.startup_check, field)
redis.call('ZADD', KEY.startup_check, formatInt(now), field)
redis.call('ZREM', KEY.startup_check, field)
redis.call('ZMSCORE', KEY.startup_check, field)
redis.call('ZRANGE', KEY.startup_check, '-inf', '+inf', 'BYSCORE', 'LIMIT', '0', '1')

-- Delivery works by polling if an ACL denies the channel, but some proxies reject a script that contains PUBLISH.
redis.pcall('PUBLISH', KEY.startup_check, '')
return 1
