--include find-rank
--include decode-waiting-score

-- Returns up to `limit` keys and scores of `waiting` after the cursor, from the band that begins at `scoreOffset`.
local function readEntriesAfter(cursorTime, cursorKey, limit, scoreOffset)
  local function countUpTo(bound)
    return redis.call('ZCOUNT', KEY.waiting, '-inf', bound)
  end
  local function readRange(firstRank, lastRank)
    return redis.call('ZRANGE', KEY.waiting, firstRank, lastRank, 'WITHSCORES')
  end
  local firstRank = cursorTime == '' and countUpTo('(' .. formatInt(scoreOffset))
    or findRank(formatInt(cursorTime + scoreOffset), cursorKey .. '\0', countUpTo, readRange)
  local lastRank = math.min(firstRank + limit, countUpTo('(' .. formatInt(scoreOffset + BAND_WIDTH))) - 1
  return lastRank >= firstRank and readRange(formatInt(firstRank), formatInt(lastRank)) or {}
end

-- Scans up to `limit` waiting messages after the cursor (empty at the start), ordered by due time and key, and calls
-- `visit(key, dueTime)` until it returns false. Returns the next cursor, {due time, key}, or {} at the end.
local function scanWaiting(cursorTime, cursorKey, limit, visit)
  local _, lastBand = decodeWaitingScore(redis.call('ZRANGE', KEY.waiting, '-1', '-1', 'WITHSCORES')[2] or 0)
  local pages, count = {}, 0
  for band = UNGROUPED_BAND, math.min(lastBand, PAUSED_BAND) do
    local entries = readEntriesAfter(cursorTime, cursorKey, limit + 1, band * BAND_WIDTH)
    pages[band + 1], count = { entries = entries, index = 1 }, count + #entries / 2
  end
  for i = 1, math.min(limit, count) do
    local key, dueTime, firstPage = nil, math.huge, pages[1]
    for _, page in ipairs(pages) do
      local pageKey = page.entries[page.index]
      local pageDueTime = pageKey and decodeWaitingScore(page.entries[page.index + 1])
      if pageKey and (pageDueTime < dueTime or (pageDueTime == dueTime and sortsBefore(pageKey, key))) then
        key, dueTime, firstPage = pageKey, pageDueTime, page
      end
    end
    firstPage.index = firstPage.index + 2
    if not visit(key, dueTime) or i == limit then
      return i < count and { dueTime, key } or {}
    end
  end
  return {}
end
