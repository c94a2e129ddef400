-- Lists one page of waiting messages, ordered by due time and id.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            blocked (due messages that a claim may not take yet)
-- Arguments: [6] and [7] the cursor's due time and key, or both empty. [8] the maximum number of rows.
--            [9] an id prefix, or empty.
-- Result:    the next cursor, or {} at the end; for each message its cursor and summary row.
-- On retry:  read-only.
--include open-partition
--include scan-waiting
--include summarize-active-message
local MAX_SCANNED_IDS = 1000
local _, rejection = openPartition()
if rejection then
  return rejection
end
local limit, prefix, page, budget = tonumber(ARGV[8]), ARGV[9], {}, newReadBudget()
local nextCursor = scanWaiting(ARGV[6], ARGV[7], prefix == '' and limit or MAX_SCANNED_IDS, function(key, dueTime)
  if key:sub(1, #prefix) == prefix then
    page[#page + 1] = { { dueTime, key }, (summarizeActiveMessage(budget, key, 'WAITING', dueTime)) }
  end
  return #page < limit
end)
return { nextCursor, page }
