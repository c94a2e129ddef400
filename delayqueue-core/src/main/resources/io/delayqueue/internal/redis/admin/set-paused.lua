-- Pauses or resumes claims from a partition.
-- Keys:      meta
-- Arguments: [6] 'true' to pause, 'false' to resume.
-- Result:    empty.
-- On retry:  does not change the state again.
--include open-partition
--include save-result
--include allow-writes-at-maxmemory
--include publish-wakeup
local partition, rejection = openPartition()
if rejection then
  return rejection
end
allowWritesAtMaxmemory()
if not partition.savedResult and ARGV[6] == 'true' then
  redis.call('HSET', KEY.meta, 'paused', '1')
elseif not partition.savedResult then
  redis.call('HDEL', KEY.meta, 'paused')
  publishWakeup()
end
return saveResult(partition, '')
