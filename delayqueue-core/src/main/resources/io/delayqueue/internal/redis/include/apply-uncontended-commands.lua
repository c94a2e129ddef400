-- The fast path of queue/write-messages.lua, whose ARGV it reads. A command is uncontended if its id has no held change
-- (a transaction's prepared, uncommitted write) but the one that it releases, and either it is a hold, or the id has no
-- message that is running, grouped or referenced from another key. Such a command goes straight to the write buffer.
-- It needs no cache of states, whose tables and closures would add a third to the cost of the most frequent requests.
-- Keys include: held (uncommitted changes by id)
--include decode-write-command
--include get-required-format
--include is-out-of-memory
--include update-held-effects
--include record-history
--include continue-series
--include remember-finished-series

-- Up to this many commands, an HSETNX for each costs less than one HMGET and one HSET with their check for large records.
local MAX_SMALL_BATCH_SIZE = 4

-- Returns the change in `packedChanges` if it is the id's only one and the command commits it, and otherwise false.
local function findReleasedChange(partition, kind, transaction, packedChanges)
  local changes = kind == CommandKind.RELEASE and not partition.mayHaveSecondaries and cmsgpack.unpack(packedChanges)
  return changes and not changes[2] and changes[1][TRANSACTION] == transaction and changes[1]
end

-- False if the command has a condition, copies its id's message, or must write `scheduledFor` to a record.
local function isSimpleCommand(kind, scheduledFor, transaction, deadline)
  return (kind == CommandKind.SCHEDULE or kind == CommandKind.CANCEL or (kind == CommandKind.RESCHEDULE and not transaction))
    and (not scheduledFor or transaction) and not deadline
end

-- False if `record` needs an entry in `large`, a debounce or an upgrade of the partition's format, or if it is a held
-- reschedule's copy of a message with options.
local function isSimpleRecord(partition, kind, record, attributes)
  return #record < LARGE_RECORD_BYTES and (not attributes
    or (kind == CommandKind.SCHEDULE and not attributes[Attribute.MAX_WAIT]
      and partition.format >= getRequiredFormat(attributes)))
end

-- Whether a command forgets or continues a finished series (recurring message), or schedules one that has no occurrence.
local function involvesFinishedSeries(partition, id, kind, attributes)
  local recurrenceState = attributes and attributes[Attribute.RECURRENCE_STATE]
  return (recurrenceState and hasSeriesFlag(recurrenceState, SeriesFlag.NO_OCCURRENCE))
    or (partition.anyFinishedSeries and (recurrenceState or kind == CommandKind.CANCEL) and redis.call('ZSCORE', KEY.finished, id))
end

-- Whether a command on an existing message may have to read it, or to release references to it.
local function mayNeedStoredMessage(partition, kind, attributes)
  return partition.mayHaveSecondaries or (attributes and attributes[Attribute.RULE])
    or (kind ~= CommandKind.RESCHEDULE and hasLargeRecordsOrStacks(partition))
end

-- `score` is an id's score in `waiting`, or false.
local function isWaitingWithoutGroup(partition, score)
  return score and not (partition.mayHaveMessageOptions and tonumber(score) >= GROUP_SCORE_OFFSET)
end

-- Reserves the position of `change` in its optional `group`, and appends it to `heldArgs`, or stores it if it `isLone`.
-- Returns true and `heldArgs`, or false if a lone hold finds another held change or is rejected at maxmemory.
local function holdFirstChange(buffer, id, change, group, isLone, heldArgs)
  local sequence
  if group then
    sequence = assignHeldPosition(buffer, change)
  end
  if not isLone then
    heldArgs = appendPair(heldArgs, id, cmsgpack.pack({ change }))
  elseif redis.pcall('HSETNX', KEY.held, id, cmsgpack.pack({ change })) ~= 1 then
    return false
  end
  if group then
    addReservation(group, sequence, id)
  end
  return true, heldArgs
end

-- A released message takes the position that it has reserved, so adding it also gives its group the next poll time.
local function enqueueGroupedRecord(buffer, id, dueTime, record, attributes, isRelease)
  if isRelease and attributes[Attribute.GROUP_SEQUENCE] then
    removeReservation(attributes[Attribute.GROUP], attributes[Attribute.GROUP_SEQUENCE], id)
  end
  enqueueRecord(buffer, id, dueTime, record, attributes)
end

-- `buffer` and each array may be nil.
local function flushUncontendedWrites(partition, buffer, cancelledIds, releasedIds, heldArgs, holdsArgs, isHeldById)
  if buffer then
    flushWriteBuffer(buffer)
  end
  if cancelledIds then
    deleteWaitingMessages(buffer or { partition = partition }, cancelledIds)
    recordHistory(RunResult.CANCELLED, cancelledIds, false)
  end
  -- A new hold overwrites the released change of its id.
  local removedIds = not holdsArgs and releasedIds
  for i = 1, holdsArgs and releasedIds and #releasedIds or 0 do
    if not isHeldById[releasedIds[i]] then
      removedIds = appendValue(removedIds, releasedIds[i])
    end
  end
  writeHeldChanges(heldArgs, holdsArgs, removedIds)
end

-- Applies the commands from `offset` up to the first that needs the general path, and appends their Outcomes to `outcomes`.
-- `packedChanges` has the ids' values in `held`; it may be false if that is empty, or if the only command is a hold.
-- Returns the `offset` and `recordIndex` of the next command. Then it returns the result of isOutOfMemory and the ids'
-- initial scores in `waiting`, each nil unless it has been read.
local function applyUncontendedCommands(partition, outcomes, commandCount, offset, packedChanges, anyLargeRecord)
  local isLone, isSmallBatch = commandCount == 1, commandCount <= MAX_SMALL_BATCH_SIZE
  local recordIndex, isHeldById = 7 + commandCount, not isLone and {}
  local isAtMaxmemory, scores, storedRecords, buffer, cancelledIds, releasedIds, heldArgs, holdsArgs, lastDeadline
  for i = 1, commandCount do
    local nextOffset, nextRecordIndex, kind, dueTime, scheduledFor, record, transaction, timeoutMillis, deadline = decodeWriteCommand(
      offset, recordIndex)
    local id, isRelease, attributes, group = ARGV[6 + i], nil, nil, nil
    if not isLone and isHeldById[id] ~= nil then
      -- The reads do not reflect the id's earlier command, and only its first hold depends on none of them.
      if isHeldById[id] or not transaction then
        break
      end
    elseif packedChanges and packedChanges[i] then
      local change = findReleasedChange(partition, kind, transaction, packedChanges[i])
      if not change then
        break
      end
      kind, dueTime, scheduledFor, record = change[KIND], change[DUE_TIME], change[SCHEDULED_FOR], change[RECORD]
      isRelease, transaction = true, nil
    end
    if record then
      attributes = readAttributes(record)
      group = attributes and attributes[Attribute.GROUP]
    end
    if not isSimpleCommand(kind, scheduledFor, transaction, deadline)
      or (record and not isSimpleRecord(partition, kind, record, attributes))
      or ((attributes or partition.anyFinishedSeries) and not transaction and involvesFinishedSeries(partition, id, kind, attributes)) then
      break
    end
    -- An HSETNX checks that the id is unused. As the script's first write, it also fails at maxmemory.
    local insertsDirectly = isSmallBatch and not group and (transaction and isLone or not transaction and kind == CommandKind.SCHEDULE)
    if i == 1 and not insertsDirectly then
      isAtMaxmemory = isOutOfMemory()
      if isAtMaxmemory then
        break
      end
    end
    if group and not buffer then
      buffer = newWriteBuffer(partition)
    end

    if transaction then
      local change = { transaction, kind, dueTime, now + timeoutMillis, record or '', scheduledFor }
      local isHeld
      isHeld, heldArgs = holdFirstChange(buffer, id, change, group, isLone, heldArgs)
      if not isHeld then
        break
      end
      holdsArgs = appendPair(holdsArgs, change[DEADLINE] == lastDeadline and holdsArgs[#holdsArgs - 1] or formatInt(change[DEADLINE]), id)
      lastDeadline, outcomes[i] = change[DEADLINE], Outcome.DEFERRED
    else
      local isNew
      if insertsDirectly then
        local insertedCount = redis.pcall('HSETNX', KEY.messages, id, record)
        if insertedCount ~= 0 and insertedCount ~= 1 then
          break
        end
        isNew, isAtMaxmemory = insertedCount == 1, false
      elseif kind == CommandKind.SCHEDULE then
        if not storedRecords and not isSmallBatch and not anyLargeRecord then
          storedRecords = redis.call('HMGET', KEY.messages, unpack(ARGV, 7, 6 + commandCount))
        end
        isNew = storedRecords and not storedRecords[i] or not storedRecords and redis.call('HEXISTS', KEY.messages, id) == 0
      end
      if not isNew then
        if mayNeedStoredMessage(partition, kind, attributes) then
          break
        end
        scores = scores or redis.call('ZMSCORE', KEY.waiting, unpack(ARGV, 7, 6 + commandCount))
        if not isWaitingWithoutGroup(partition, scores[i]) then
          break
        end
      end
      if group then
        enqueueGroupedRecord(buffer, id, dueTime, record, attributes, isRelease)
      elseif kind == CommandKind.CANCEL then
        cancelledIds = appendValue(cancelledIds, id)
      elseif isLone and isNew and not attributes then
        -- The HSETNX has stored the record, and a write buffer would cost more than the one write that remains.
        addWaiting({ formatInt(dueTime), id }, 2, dueTime)
      else
        buffer = buffer or newWriteBuffer(partition)
        if kind == CommandKind.SCHEDULE and not (insertsDirectly and isNew) then
          putRecord(buffer, id, record)
        end
        putWaiting(buffer, id, dueTime)
      end
      if attributes and attributes[Attribute.RULE] then
        putSeriesId(buffer, id)
      end
      if isRelease then
        releasedIds = appendValue(releasedIds, id)
      end
      outcomes[i] = isRelease and Outcome.DEFERRED or isNew and Outcome.CREATED or kind == CommandKind.SCHEDULE and Outcome.REPLACED
        or kind == CommandKind.CANCEL and Outcome.CANCELLED or Outcome.RESCHEDULED
    end
    if not isLone then
      isHeldById[id] = transaction ~= nil
    end
    offset, recordIndex = nextOffset, nextRecordIndex
  end
  if outcomes[1] then
    flushUncontendedWrites(partition, buffer, cancelledIds, releasedIds, heldArgs, holdsArgs, isHeldById)
  end
  return offset, recordIndex, isAtMaxmemory, scores
end
