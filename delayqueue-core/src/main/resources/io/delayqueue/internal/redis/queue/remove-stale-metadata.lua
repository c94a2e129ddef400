-- Removes metadata that no other script would: heartbeats in the future, after Redis's clock has moved backwards;
-- expired transaction renewals; one batch of the finished series past their retention; and the field
-- `largest` once the partition is empty.
-- Keys:      meta, consumers, renewals (extended transaction deadlines), messages,
--            holds (deadlines of uncommitted changes)
-- Arguments: only those of include/open-partition.lua.
-- Result:    1 if there is more to remove, otherwise 0.
-- On retry:  idempotent.
--include open-partition
--include remember-finished-series
local _, rejection, anyFinishedSeries = openPartition('finished')
if rejection then
  return rejection
end

redis.call('ZREMRANGEBYSCORE', KEY.consumers, '(' .. formatInt(now), '+inf')
redis.call('ZREMRANGEBYSCORE', KEY.renewals, '-inf', formatInt(now))
if redis.call('EXISTS', KEY.messages, KEY.holds) == 0 then
  -- No record that version 0.1.0 stored is left, so the size checks for those can stop: see hasUnindexedLargeRecords in
  -- include/find-large-records.lua.
  redis.call('HDEL', KEY.meta, 'largest', 'transaction-marks', 'grace-until')
end
return anyFinishedSeries and not removeExpiredFinishedSeries() and 1 or 0
