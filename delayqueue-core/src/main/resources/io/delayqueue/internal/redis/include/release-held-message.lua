-- Makes the message of a held change (an uncommitted write of a transaction or a move) waiting, with its whole record.
--include cache-held-changes
--include mark-in-doubt
--include continue-series
--include remember-finished-series
local COPY_CHECK_INTERVAL_MILLIS = 10000

-- Returns the held change that points to the in-doubt copy of an id.
local function newCopyMarker()
  return { '', IN_DOUBT_COPY, 0, now + COPY_CHECK_INTERVAL_MILLIS, '' }
end

-- Returns the held changes of `key`, and loads them unless they are cached.
local function getHeldChanges(heldCache, key)
  if not heldCache.changesById[key] then
    loadHeldChanges(heldCache, { key }, 1, 1)
  end
  return heldCache.changesById[key] or {}
end

-- Stores the message of `change` under `key`, whose state must be loaded, and adds `flags` to its flags, and `mark`
-- (optional) to its marks.
local function releaseHeldMessage(cache, key, change, flags, mark)
  local dueTime, fingerprint = change[DUE_TIME], change[FINGERPRINT]
  local message = setScheduledFor(decodeRecord(change[RECORD]), change[SCHEDULED_FOR] or dueTime, dueTime)
  if mark then
    addMark(cache.partition, message, mark)
    if message.attributes[Attribute.RULE] and isFinishedSeries(cache.partition, key) then
      local rule, recurrenceState = findFinishedSeries(cache.partition, key)
      continueSeries(message, dueTime, rule, recurrenceState, OccurrenceStatus.NOT_DUE)
    end
  end
  message.flags = bit.bor(message.flags, flags)
  -- A pending replacement holds no stack trace reference.
  if fingerprint and (cache.states[key] or WAITING) == WAITING then
    cache.buffer.stackTraces = cache.buffer.stackTraces or {}
    message.attributes[Attribute.STACK_FINGERPRINT], cache.buffer.stackTraces[fingerprint] = fingerprint, change[STACK_TRACE]
    adjustStackRefcount(cache.buffer, fingerprint, 1)
  end
  putMessage(cache, key, dueTime, encodeRecord(message))
end

-- If a move has released an in-doubt copy under `key`, adds its marker to the held changes of its id.
local function markMovedCopy(heldCache, key)
  local id = key:match('^(.*)\255$')
  if id then
    local changes = getHeldChanges(heldCache, id)
    changes[#changes + 1] = newCopyMarker()
    setHeldChanges(heldCache, id, changes)
  end
end
