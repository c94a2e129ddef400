-- Reads a queue's layout (partition count and epoch), creates it if it is missing, or begins or ends a change of the
-- count. Both steps of a change increment the epoch, which fences all writers. The epoch is also the time of that step.
-- Keys:      meta of partition 0
-- Arguments: [1] the partition count for a new queue. [2] the highest epoch that the caller has seen.
--            [3] 'read', 'begin' or 'end'; the last two apply only if [2] is the current epoch.
--            [4] for 'end', the new partition count.
-- Result:    the format; the epoch; the partition count; 1 while a change is in progress; 1 if this call began or ended it.
-- On retry:  only reads, because the epoch no longer equals [2].
--include read-clock
local meta = redis.call('HMGET', KEY.meta, 'format', 'epoch', 'partitions', 'changing')
local format = tonumber(meta[1]) or Format.OLDEST
if format > Format.NEWEST then
  return { format, 0, 0, 0, 0 }
end
local epoch, partitionCount, changingFlag = tonumber(meta[2]) or 0, meta[3] or ARGV[1], meta[4] or '0'
local callerEpoch = tonumber(ARGV[2])
local isTransition = ARGV[3] ~= 'read' and callerEpoch == epoch
-- A change takes milliseconds, so one that began over 3 s ago has been abandoned, and is aborted.
if isTransition or not meta[1] or callerEpoch > epoch or (changingFlag == '1' and math.abs(now - epoch) > 3000) then
  changingFlag = isTransition and ARGV[3] == 'begin' and '1' or '0'
  partitionCount = isTransition and ARGV[3] == 'end' and ARGV[4] or partitionCount
  epoch = math.max(now, epoch + 1, callerEpoch + 1)
  -- At maxmemory Redis checks only a script's first write, and accepts a deletion. This no-op one lets consumers start.
  redis.call('HDEL', KEY.meta, '')
  redis.call('HSET', KEY.meta, 'format', formatInt(format), 'epoch', formatInt(epoch),
    'partitions', partitionCount, 'changing', changingFlag)
  if not meta[1] then
    -- A new partition has nothing to index: see include/index-secondary-keys.lua and include/index-series.lua.
    redis.call('HSET', KEY.meta, 'secondary', 'none', 'series-scan', 'none')
  end
end
return { format, epoch, tonumber(partitionCount), tonumber(changingFlag), isTransition and 1 or 0 }
