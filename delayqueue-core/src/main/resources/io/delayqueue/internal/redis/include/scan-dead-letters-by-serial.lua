-- Keys include: dead (dead-letter keys by time)
--include scan-dead-letters

local function parseDeadLetterKey(key)
  local time, serial = key:match('\255(%d+)%-(%d+)')
  return { key = key, time = tonumber(time) or 0, serial = tonumber(serial) or 0 }
end

local function isOlder(left, right)
  return left.time < right.time or (left.time == right.time and left.serial < right.serial)
end

-- As an ascending scanDeadLetters, but in the exact order of creation. `dead` sorts the keys of one millisecond by id,
-- so this reads whole milliseconds, each a few batches at most, and sorts them by serial.
local function scanDeadLettersBySerial(filter, visit)
  if filter.id ~= '' then
    return scanDeadLetters(filter, false, visit)
  end
  local PAGE_SIZE = 100
  local cursor = filter.cursorTime ~= '' and parseDeadLetterKey(filter.cursorKey)
  local low, high = findRankRange({
    id = '', ref = filter.ref, cursorTime = '', toTime = filter.toTime,
    fromTime = cursor and formatInt(math.max(cursor.time, filter.fromTime)) or filter.fromTime,
  })
  if low == high then
    return {}
  end
  local lastRank = formatInt(math.min(high - 1,
    (cursor and math.max(low, redis.call('ZCOUNT', KEY.dead, '-inf', formatInt(cursor.time))) or low) + PAGE_SIZE - 1))
  local lastTime = parseDeadLetterTime(redis.call('ZRANGE', KEY.dead, lastRank, lastRank)[1])
  local endRank = math.min(high, redis.call('ZCOUNT', KEY.dead, '-inf', formatInt(lastTime)))
  local entries, stackMatches = {}, {}
  for _, key in ipairs(redis.call('ZRANGE', KEY.dead, formatInt(low), formatInt(endRank - 1))) do
    local entry = parseDeadLetterKey(key)
    if not cursor or isOlder(cursor, entry) then
      entries[#entries + 1] = entry
    end
  end
  table.sort(entries, isOlder)
  for i, entry in ipairs(entries) do
    local isMatch = not filter.needsErrors or matchesError(filter, entry.key, stackMatches)
    if (isMatch and not visit(entry.key)) or i == PAGE_SIZE then
      return (i < #entries or endRank < high) and { entry.time, entry.key } or {}
    end
  end
  return {}
end
