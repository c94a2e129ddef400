-- Searches one page of history for an id, from the newest field to the oldest.
-- Keys:      meta, history
-- Arguments: [6] the id. [7] the number of the field to continue from, or empty at the start.
--            [8] 'failures' to search the failure log instead of the main log.
-- Result:    the time since which history is complete, or -1 if it is disabled; the time before which entries are past
--            their retention; the next value of [7], or 0 at the end; the values of the fields that contain the id;
--            1 if the failure log has entries.
-- On retry:  read-only.
--include open-partition
--include record-failures
local _, rejection = openPartition()
if rejection then
  return rejection
end
local history, matches, bytesRead = readHistoryState(''), {}, 0
local failureLog = readFailureLogState(history)
local log = ARGV[8] == 'failures' and failureLog or history
local fieldNumber, keyPrefix = tonumber(ARGV[7]) or log.nextField - 1, KEY_DELIMITER .. ARGV[6]

-- The first page covers all unmerged fields, because merging renumbers them.
while fieldNumber >= log.firstField and bytesRead < Limit.MAX_BATCH_BYTES / 2
  and (#matches < 20 or fieldNumber >= log.nextField - log.unmergedCount) do
  local value = redis.call('HGET', KEY.history, log.prefix .. formatInt(fieldNumber)) or ''
  if value:find(keyPrefix .. KEY_DELIMITER, 1, true) or value:find(keyPrefix .. '\255', 1, true) then
    matches[#matches + 1] = value
  end
  fieldNumber, bytesRead = fieldNumber - 1, bytesRead + estimateFieldBytes(value)
end
local cutoffTime = now - history.retentionMillis
-- A partition that has never been consumed has no history state, but is not missing any entry.
if not history.exists and redis.call('HEXISTS', KEY.meta, 'done') == 0 then
  history.completeSince = 0
end
-- The epoch, ARGV[1], is the time at which the partition count was set. Before it, the id may have had another partition.
local completeSince = math.max(history.completeSince, cutoffTime, math.min(now, tonumber(ARGV[1])))
return {
  history.maxBytes == 0 and -1 or completeSince,
  cutoffTime,
  fieldNumber >= log.firstField and fieldNumber or 0,
  matches,
  failureLog.firstField < failureLog.nextField and 1 or 0,
}
