-- Publishes a probe on the wake-up channel: a space, the hash tag, a space and this master's time in epoch ms.
-- Consumers poll unless they receive probes. So the probes are empty while an ACL denies the channel to any instance.
-- Keys:      meta
-- Arguments: [1] the wake-up channel. [2] the hash tag that stands for this master.
-- Result:    empty.
-- On retry:  publishes another probe.
--include read-clock

-- Each instance, also one without consumers, calls this script at least every 30 s.
local DENIAL_RETENTION_MILLIS = 90000

local deniedTime = tonumber(redis.call('HGET', KEY.meta, 'wakeup-denied-at'))
local isDenialRecent = deniedTime and math.abs(now - deniedTime) < DENIAL_RETENTION_MILLIS
if type(redis.pcall('PUBLISH', ARGV[1], isDenialRecent and '' or ' ' .. ARGV[2] .. ' ' .. formatInt(now))) == 'table' then
  -- At maxmemory, Redis accepts a script's writes after a deletion.
  redis.call('HDEL', KEY.meta, 'wakeup-denied-at')
  redis.call('HSET', KEY.meta, 'wakeup-denied-at', formatInt(now))
elseif deniedTime and not isDenialRecent then
  redis.call('HDEL', KEY.meta, 'wakeup-denied-at')
end
return ''
