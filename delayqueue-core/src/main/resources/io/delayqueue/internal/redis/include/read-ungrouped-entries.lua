-- Before version 7.2, Redis formats each score of a reply with printf, which is a sixth of what a delivery costs it.
-- The messages of a burst share their due times, so each of those is read only once.
--include read-clock

-- The second command that a shared due time needs costs less than formatting this many scores.
local MIN_BURST_SIZE = 8

local function readEntriesWithScores(limit, offset)
  return redis.call('ZRANGE', KEY.waiting, '-inf', formatInt(now),
    'BYSCORE', 'LIMIT', offset == 0 and '0' or formatInt(offset), formatInt(limit), 'WITHSCORES')
end

-- Returns the entries (id, due time, ...) of up to `limit` due, ungrouped messages after the first `offset`.
local function readUngroupedEntries(limit, offset)
  local entries, count = {}, 0
  while offset == 0 and limit - count >= 4 * MIN_BURST_SIZE do
    local sample = readEntriesWithScores(MIN_BURST_SIZE, count)
    local dueTime = sample[2 * MIN_BURST_SIZE]
    if not dueTime and count == 0 then
      return sample
    elseif not dueTime or dueTime ~= sample[2] then
      break
    end
    local ids = redis.call('ZRANGE', KEY.waiting, dueTime, dueTime, 'BYSCORE', 'LIMIT', '0', formatInt(limit - count))
    for i = 1, #ids do
      count = count + 1
      entries[2 * count - 1] = ids[i]
      entries[2 * count] = dueTime
    end
  end
  local remainingEntries = count < limit and readEntriesWithScores(limit - count, offset + count) or {}
  if count == 0 then
    return remainingEntries
  end
  for i = 1, #remainingEntries do
    entries[2 * count + i] = remainingEntries[i]
  end
  return entries
end
