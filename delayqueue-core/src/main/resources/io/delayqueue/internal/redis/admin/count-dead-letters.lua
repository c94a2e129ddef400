-- Counts the dead letters that match a filter. A filter on the error or the cause needs one call per 100 dead letters.
-- Keys:      meta, dead (dead-letter keys by time), dead-ids (dead-letter keys by id), dead-errors,
--            stacks (stack traces)
-- Arguments: [6] to [13] the filter: see parseFilter in include/scan-dead-letters.lua.
-- Result:    in the layout of replay-or-purge-dead-letters.lua: the next cursor, or {} at the end;
--            the number of matches; 0; 0.
-- On retry:  read-only.
--include open-partition
--include scan-dead-letters
local _, rejection = openPartition()
if rejection then
  return rejection
end
local filter = parseFilter(ARGV, 6)
if not filter.needsErrors then
  local low, high = findRankRange(filter, false)
  return { {}, high - low, 0, 0 }
end
local matchCount = 0
local nextCursor = scanDeadLetters(filter, false, function()
  matchCount = matchCount + 1
  return true
end)
return { nextCursor, matchCount, 0, 0 }
