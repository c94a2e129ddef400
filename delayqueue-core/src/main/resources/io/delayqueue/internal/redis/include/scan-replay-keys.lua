-- Versions before 0.3.0 did not index replays (see index-secondary-keys.lua), so `waiting` is scanned once in each
-- partition that they created. The field `secondary-scan` of `meta` has the cursor, or 'done'.
--include index-secondary-keys

-- Performs one step of the scan, and returns whether it is complete.
local function scanReplayKeys(partition)
  local cursor, deadLetterTotal = unpack(redis.call('HMGET', KEY.meta, 'secondary-scan', 'buried'))
  -- Each replay was a dead letter with a recurrence rule.
  if cursor == 'done' or not deadLetterTotal or not partition.mayHaveMessageOptions then
    return true
  end
  local nextCursor, entries = unpack(redis.call('ZSCAN', KEY.waiting, cursor or '0', 'MATCH', '*replay-*', 'COUNT', '500'))
  for i = 1, #entries, 2 do
    if entries[i]:find('\255replay-', 1, true) then
      addSecondaryKey(partition, entries[i])
    end
  end
  redis.call('HSET', KEY.meta, 'secondary-scan', nextCursor == '0' and 'done' or nextCursor)
  return nextCursor == '0'
end
