-- Versions before 0.3.0 did not index series (see index-series.lua), so `waiting` is scanned in each partition that they
-- created. They can still add series during a rolling deployment, so the scan is repeated at doubling intervals, until
-- one starts RESCAN_PERIOD_MILLIS after the first. Until then, the field `series-scan` of `meta` has the start times of
-- the first and the latest scan, and the cursor or 'done'. The scans start again once 0.2.0 has rewritten the state of
-- `history`, as after a rollback.
-- Keys include: leases, claims (each lease's messages), history
--include index-series
--include decode-record
--include find-large-records
--include read-lease
--include is-out-of-memory
--include record-history

local MIN_RESCAN_INTERVAL_MILLIS, RESCAN_PERIOD_MILLIS = 60000, 86400000

local function putCandidate(buffer, key)
  if not key:find('\255', 1, true) then
    putSeriesId(buffer, key)
  end
end

local function flushCandidates(buffer)
  if buffer.seriesArgs then
    flushSeriesIds(buffer)
  end
end

-- A message that is running when the cursor passes its key is not in `waiting`, so each step adds all running ones.
local function addRunningCandidates(buffer)
  for _, token in ipairs(redis.call('ZRANGE', KEY.leases, '0', '-1')) do
    local entries, openMask = readLease(token)
    for i = 1, #openMask do
      if openMask:byte(i) == 1 then
        putCandidate(buffer, entries[2 * i - 1])
      end
    end
    flushCandidates(buffer)
  end
end

-- Returns the next cursor. A large record is added unread, so that the bytes that one step reads are bounded.
local function addWaitingCandidates(buffer, cursor)
  local nextCursor, entries = unpack(redis.call('ZSCAN', KEY.waiting, cursor, 'COUNT', formatInt(Limit.MAX_BATCH_SIZE)))
  local keys = {}
  for i = 1, #entries / 2 do
    keys[i] = entries[2 * i - 1]
  end
  local largeSizes = keys[1] and findLargeRecordSizes(buffer.partition, keys, 1, #keys) or {}
  for i, key in ipairs(keys) do
    if (largeSizes[i] or 0) >= LARGE_RECORD_BYTES or findAttribute(redis.call('HGET', KEY.messages, key) or '', Attribute.RULE) then
      putCandidate(buffer, key)
    end
  end
  flushCandidates(buffer)
  return nextCursor
end

-- Performs one step of the scan if one is needed, and returns whether `series` is complete. A completed scan is
-- repeated only if `mayRescan`.
local function scanSeries(partition, mayRescan)
  local history = readHistoryState('')
  if history.isLegacy and mayRescan and (partition.seriesScan == NO_SERIES or partition.seriesScan == SERIES_INDEXED)
    and not isOutOfMemory() then
    partition.seriesScan = nil
  end
  local state = partition.seriesScan or formatInt(now) .. ' ' .. formatInt(now) .. ' 0'
  local firstStart, latestStart, cursor = state:match('^(%d+) (%d+) (%w+)$')
  if not cursor then
    return true
  elseif cursor == 'done' then
    if not mayRescan or now - latestStart < math.max(MIN_RESCAN_INTERVAL_MILLIS, latestStart - firstStart) or isOutOfMemory() then
      return true
    end
    latestStart, cursor = formatInt(now), '0'
  end
  if history.isLegacy and cursor == '0' then
    history.isLegacy = false
    saveHistoryState(history)
  end
  local buffer = { partition = partition }
  addRunningCandidates(buffer)
  cursor = addWaitingCandidates(buffer, cursor)
  local isComplete = cursor == '0'
  redis.call('HSET', KEY.meta, 'series-scan', isComplete and latestStart - firstStart >= RESCAN_PERIOD_MILLIS and SERIES_INDEXED
    or firstStart .. ' ' .. latestStart .. ' ' .. (isComplete and 'done' or cursor))
  return isComplete
end
