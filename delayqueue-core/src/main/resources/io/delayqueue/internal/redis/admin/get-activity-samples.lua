-- Reads the last hour's activity samples, which queue/save-consumer-report.lua stores.
-- Keys:      meta
-- Arguments: only those of include/open-partition.lua.
-- Result:    Redis's time; the field `samples` (see include/add-activity-sample.lua), or empty.
-- On retry:  read-only.
--include open-partition
local _, rejection = openPartition()
if rejection then
  return rejection
end
return { now, redis.call('HGET', KEY.meta, 'samples') or '' }
