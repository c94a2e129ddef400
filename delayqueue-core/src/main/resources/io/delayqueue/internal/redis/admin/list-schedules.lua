-- Lists one page of the waiting messages that have a recurrence rule, ordered by due time and id.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            blocked (due messages that a claim may not take yet)
-- Arguments: [6] and [7] the cursor's due time and key, or both empty. [8] the maximum number of rows.
-- Result:    the next cursor, or {} at the end; for each schedule its cursor and summary row.
-- On retry:  read-only.
--include open-partition
--include scan-waiting
--include summarize-active-message
local MAX_SCANNED_MESSAGES = 500
local partition, rejection = openPartition()
if rejection then
  return rejection
elseif not partition.mayHaveMessageOptions then
  return { {}, {} }
end

local page, budget = {}, newReadBudget()
local nextCursor = scanWaiting(ARGV[6], ARGV[7], MAX_SCANNED_MESSAGES, function(key, dueTime)
  -- The rule is in the record, so every record is read, and `budget` only ends the scan.
  local row = summarizeActiveMessage({ remainingBytes = math.huge }, key, 'WAITING', dueTime)
  -- A key with a suffix, such as a dead-letter callback's, has its series' rule but does not recur.
  if row[10] ~= '' and not key:find('\255') then
    page[#page + 1] = { { dueTime, key }, row }
  end
  budget.remainingBytes = budget.remainingBytes - row[6]
  return #page < tonumber(ARGV[8]) and budget.remainingBytes >= 0
end)
return { nextCursor, page }
