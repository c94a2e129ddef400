-- Scans the dead letters that match a filter, ordered by the time at which they were dead-lettered, and then by key.
-- Keys include: stacks (stack traces), dead (dead-letter keys by time), dead-ids (dead-letter keys by id)
--include find-rank
--include parse-dead-error

-- Parses 8 arguments from `firstIndex`: the cursor's time and key; the message id; the ref (a key's part after byte
-- 255); the time range, from inclusive to exclusive; a substring of the error; and the cause, which is a stack trace's
-- fingerprint or 'none'. All except the time range may be empty.
local function parseFilter(arguments, firstIndex)
  local cursorTime, cursorKey, id, ref, fromTime, toTime, text, cause = unpack(arguments, firstIndex, firstIndex + 7)
  return {
    cursorTime = cursorTime, cursorKey = cursorKey, id = id, ref = ref, fromTime = fromTime, toTime = toTime,
    text = text:lower(), cause = cause, needsErrors = text ~= '' or cause ~= '',
  }
end

-- Returns functions that count and read by rank: on `dead-ids` if the filter has an id, and otherwise on `dead`.
local function selectIndex(filter)
  local function countUpTo(bound)
    if filter.id == '' then
      return redis.call('ZCOUNT', KEY.dead, '-inf', bound)
    end
    return redis.call('ZLEXCOUNT', KEY.dead_ids, '-', bound)
  end
  local function readRange(firstRank, lastRank)
    if filter.id == '' then
      return redis.call('ZRANGE', KEY.dead, firstRank, lastRank)
    end
    return redis.call('ZRANGE', KEY.dead_ids, firstRank, lastRank)
  end
  return countUpTo, readRange
end

-- Returns when the message was dead-lettered, in epoch ms. A key is the id, byte 255, that time and a serial number.
local function parseDeadLetterTime(key)
  return tonumber(key:match('\255(%d+)'))
end

-- Returns the ranks [low, high) beyond the cursor that match the filter's id, ref and time range.
local function findRankRange(filter, isDescending)
  local countUpTo, readRange = selectIndex(filter)
  local function countBefore(time)
    return countUpTo(filter.id == '' and '(' .. time or '(' .. filter.id .. '\255' .. string.format('%013.0f', time))
  end
  local low, high = countBefore(filter.fromTime), countBefore(filter.toTime)
  if filter.ref ~= '' then
    local key = filter.id .. '\255' .. filter.ref
    low, high = math.max(low, countUpTo('(' .. key)), math.min(high, countUpTo('[' .. key))
  end
  if filter.cursorTime ~= '' then
    local key = isDescending and filter.cursorKey or filter.cursorKey .. '\0'
    local rank = filter.id == '' and findRank(filter.cursorTime, key, countUpTo, readRange) or countUpTo('(' .. key)
    low, high = isDescending and low or math.max(low, rank), isDescending and math.min(high, rank) or high
  end
  return low, math.max(low, high)
end

-- Whether a dead letter has `filter.cause`, and its error or stack trace contains `filter.text`.
-- `stackMatches` caches the text search's result by fingerprint.
local function matchesError(filter, key, stackMatches)
  local error, fingerprint = parseDeadError(redis.call('HGET', KEY.dead_errors, key) or '')
  if filter.cause ~= '' and filter.cause ~= (fingerprint or 'none') then
    return false
  elseif filter.text == '' then
    return true
  elseif fingerprint and stackMatches[fingerprint] == nil then
    stackMatches[fingerprint] = (redis.call('HGET', KEY.stacks, fingerprint) or ''):lower():find(filter.text, 1, true) ~= nil
  end
  return (fingerprint and stackMatches[fingerprint]) or error:lower():find(filter.text, 1, true)
end

-- Scans up to 100 dead letters, and calls `visit(key)` for each match until it returns false.
-- Returns the next cursor, {time, key} of the last one scanned, or {} at the end.
local function scanDeadLetters(filter, isDescending, visit)
  local low, high = findRankRange(filter, isDescending)
  local count = math.min(100, high - low)
  local firstRank = isDescending and high - count or low
  local _, readRange = selectIndex(filter)
  local keys, stackMatches = count > 0 and readRange(formatInt(firstRank), formatInt(firstRank + count - 1)) or {}, {}
  for i = 1, count do
    local key = keys[isDescending and count + 1 - i or i]
    local isMatch = not filter.needsErrors or matchesError(filter, key, stackMatches)
    if (isMatch and not visit(key)) or i == count then
      return i < high - low and { parseDeadLetterTime(key), key } or {}
    end
  end
  return {}
end
