-- Replays or purges one page of the dead letters that match a filter, oldest first. A replay skips a dead letter whose
-- id has a newer message (waiting, running or uncommitted), unless it is an occurrence of a series (recurring message).
-- A grouped message returns to its position in its group.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), large (sizes of large records), stacks (stack traces),
--            history (results of finished messages),
--            group-order (each group's messages in order), group-turns (next poll time by group),
--            group-reserved (positions of messages that are not waiting yet),
--            dead (dead-letter keys by time), dead-ids (dead-letter keys by id), dead-records, dead-errors,
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] to [13] the filter: see parseFilter in include/scan-dead-letters.lua. [14] 'replay' or 'purge'.
--            [15] the earliest due time of the next replay and [16] the interval between replays, in microseconds.
-- Result:    the next cursor, or {} at the end; the number removed; the number skipped; the next value of [15].
-- On retry:  returns the saved result.
--include open-partition
--include cache-message-states
--include remove-dead-letters
--include scan-dead-letters-by-serial
--include save-array-result
--include record-history
--include is-out-of-memory
local partition, rejection = openPartition()
if rejection then
  return rejection
end
-- A replay is allowed at maxmemory, because it only moves a record and frees its error.
local outOfMemory = isOutOfMemory()
if partition.savedResult then
  return replayArrayResult(partition)
end

local isReplay, intervalMicros = ARGV[14] == 'replay', tonumber(ARGV[16])
local nextDueMicros = math.max(tonumber(ARGV[15]), now * 1000)
local cache, removedKeys, skippedCount, processedBytes = newStateCache(partition), {}, 0, 0
local replayedGroups = {}

local function isIdInUse(id)
  return cache.states[id] or redis.call('HEXISTS', KEY.messages, id) == 1 or redis.call('HEXISTS', KEY.held, id) == 1
end

-- The message is no longer dead, so its callback must not compensate for it later. A running call is not retried.
local function cancelCallback(key)
  if redis.call('HEXISTS', KEY.messages, key) == 1 then
    if redis.call('ZREM', KEY.waiting, key) == 1 then
      deleteRecords(cache.buffer, { key })
    else
      redis.call('HSET', KEY.successors, key, CANCEL_MARKER)
    end
  end
end

-- Returns false if it skips the dead letter.
local function replayDeadLetter(key)
  -- `ref` is the dead letter's time and serial number.
  local id, ref = key:match('^([^\255]*)\255(.*)')
  local isInUse = isIdInUse(id)
  -- If the id is in use, only a series can be replayed, and a partition without options has none.
  local record = (not isInUse or partition.mayHaveMessageOptions) and redis.call('HGET', KEY.dead_records, key)
  if not record then
    return false
  end
  local deadLetter, dueTime = decodeRecord(record), math.floor(nextDueMicros / 1000)
  local message, group = copyForRedelivery(deadLetter), deadLetter.attributes[Attribute.GROUP]
  if deadLetter.attributes[Attribute.RULE] then
    -- An occurrence is replayed under a separate key, so it runs once and does not affect its series.
    local scheduledForAttribute = deadLetter.attributes[Attribute.SCHEDULED_FOR]
    id = id .. '\255replay-' .. ref
    setScheduledFor(message, scheduledForAttribute and struct.unpack('>d', scheduledForAttribute) or deadLetter.failedAt,
      dueTime)
  elseif isInUse then
    processedBytes = processedBytes + #record
    return false
  end
  if group then
    -- A dead letter of version 0.2.0 has no position. It ran before all that have one, in the order of the keys' serials.
    message.attributes[Attribute.GROUP_SEQUENCE] = deadLetter.attributes[Attribute.GROUP_SEQUENCE]
      or struct.pack(SEQUENCE_FORMAT, BLOCKING_TIME + 1, parseDeadLetterKey(key).serial)
    replayedGroups[group] = true
  end
  putMessage(cache, id, dueTime, encodeRecord(message))
  if partition.mayHaveMessageOptions then
    cancelCallback(key)
  end
  nextDueMicros = nextDueMicros + intervalMicros
  return true
end

-- A message that was dead-lettered again after a replay is on a later page than messages with later positions. So the
-- replayed groups wait until the last page.
local function updateReplayReservations(isFirstPage, isLastPage)
  if not isLastPage then
    for group in pairs(replayedGroups) do
      addReservation(group, struct.pack(SEQUENCE_FORMAT, BLOCKING_TIME + 1, 0), REPLAY_OWNER)
    end
    redis.call('HSET', KEY.meta, 'replay-until', formatInt(now + STEP_TIMEOUT_MILLIS))
  elseif not isFirstPage then
    redis.call('HDEL', KEY.meta, 'replay-until')
  end
end

local filter = parseFilter(ARGV, 6)
local nextCursor = scanDeadLettersBySerial(filter, function(key)
  if isReplay and not replayDeadLetter(key) then
    skippedCount = skippedCount + 1
  else
    removedKeys[#removedKeys + 1] = key
    processedBytes = processedBytes + redis.call('HSTRLEN', KEY.dead_records, key)
  end
  return processedBytes < MAX_READ_BYTES / 4
end)
flushStateCache(cache)
if isReplay and partition.mayHaveMessageOptions then
  updateReplayReservations(filter.cursorTime == '', #nextCursor == 0)
end
if #removedKeys > 0 then
  removeDeadLetters(removedKeys)
  if not isReplay then
    recordHistory(RunResult.PURGED, removedKeys, outOfMemory)
  end
end
return saveArrayResult(partition, { nextCursor, #removedKeys, skippedCount, nextDueMicros })
