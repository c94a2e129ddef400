-- Stores the partition's history limits, and deletes one batch of the fields that exceed them.
-- Keys:      meta, history
-- Arguments: [6] the maximum size in bytes, or 0 to disable history. [7] the retention in ms.
-- Result:    1 if there is more to delete, otherwise 0.
-- On retry:  deletes the next batch.
--include open-partition
--include record-failures
--include is-out-of-memory
local _, rejection = openPartition()
if rejection then
  return rejection
end
local outOfMemory, history = isOutOfMemory(), readHistoryState('')
if outOfMemory and not history.exists then
  return 0
end

history.completeSince = math.max(history.completeSince, history.maxBytes == 0 and now or now - history.retentionMillis)
history.maxBytes, history.retentionMillis = tonumber(ARGV[6]), tonumber(ARGV[7])
local isComplete = evictOldestFailures(history, now - history.retentionMillis)
  and evictOldestFields(history, now - history.retentionMillis)
saveHistoryState(history)
return isComplete and 0 or 1
