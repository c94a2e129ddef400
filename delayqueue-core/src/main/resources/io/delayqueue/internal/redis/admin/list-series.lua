-- Lists one page of the series (recurring messages) in any state, ordered by id. It removes the stale ids that it reads
-- from the index. While the index is incomplete, it performs one step of the scan and returns no row.
-- Keys:      meta, series (ids of recurring messages), waiting, messages,
--            successors (pending replacements of running messages), blocked (due messages that a claim may not take yet)
-- Arguments: [6] and [7] the cursor: 1 and an id; 0 and any key, or both empty, for the start.
--            [8] the maximum number of rows.
-- Result:    the next cursor, or {} at the end; for each series its cursor and summary row.
-- On retry:  idempotent, apart from a further step of the scan.
--include open-partition
--include scan-series
--include decode-waiting-score
--include summarize-active-message

local MAX_SCANNED_IDS = 200

local partition, rejection = openPartition()
if rejection then
  return rejection
elseif not partition.mayHaveMessageOptions then
  return { {}, {} }
elseif not scanSeries(partition, ARGV[6] == '') then
  return { ARGV[6] == '' and { 0, '\0' } or { tonumber(ARGV[6]), ARGV[7] }, {} }
end
local page, budget = {}, newReadBudget()
local ids = redis.call('ZRANGE', KEY.series, ARGV[6] == '1' and '(' .. ARGV[7] or '-', '+',
  'BYLEX', 'LIMIT', '0', formatInt(MAX_SCANNED_IDS + 1))
for i, id in ipairs(ids) do
  if #page == tonumber(ARGV[8]) or budget.remainingBytes < 0 or i > MAX_SCANNED_IDS then
    return { { 1, ids[i - 1] }, page }
  end
  local score = redis.call('ZSCORE', KEY.waiting, id)
  -- The rule is in the record, so every record is read, and `budget` only ends the page.
  local row = summarizeActiveMessage({ remainingBytes = math.huge }, id, score and 'WAITING' or 'RUNNING',
    score and (decodeWaitingScore(score)))
  budget.remainingBytes = budget.remainingBytes - row[6]
  if row[10] ~= '' then
    page[#page + 1] = { { 1, id }, row }
  elseif redis.call('HEXISTS', KEY.successors, id) == 0 then
    -- A pending replacement may be a series, so its id stays.
    redis.call('ZREM', KEY.series, id)
  end
end
return { {}, page }
