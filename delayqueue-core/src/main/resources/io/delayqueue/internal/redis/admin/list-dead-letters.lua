-- Lists one page of the dead letters that match a filter, newest first.
-- Keys:      meta, stacks (stack traces), dead (dead-letter keys by time), dead-ids (dead-letter keys by id),
--            dead-records, dead-errors
-- Arguments: [6] to [13] the filter: see parseFilter in include/scan-dead-letters.lua. [14] the maximum number of rows.
-- Result:    the next cursor, or {} at the end; for each dead letter its cursor and summary row.
-- On retry:  read-only.
--include open-partition
--include scan-dead-letters
--include summarize-dead-letter
local _, rejection = openPartition()
if rejection then
  return rejection
end
local limit, page, budget = tonumber(ARGV[14]), {}, newReadBudget()
local nextCursor = scanDeadLetters(parseFilter(ARGV, 6), true, function(key)
  page[#page + 1] = { { parseDeadLetterTime(key), key }, (summarizeDeadLetter(budget, key)) }
  return #page < limit
end)
return { nextCursor, page }
