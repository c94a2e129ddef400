-- A write-back cache of message states by id, for one script call. Call loadStates for the ids first, and
-- flushStateCache last. An id that is in `messages` but not in `waiting` is running.
-- Keys include: successors (pending replacements of running messages)
--include enqueue-message
--include decode-replacement
--include release-id-locks
--include is-one-off-run
local WAITING, RUNNING, RUNNING_CANCELLED, RUNNING_REPLACED = 1, 2, 3, 4

-- `records` has the current record of each id that has been read or replaced. `bytesRead` counts the records read from
-- Redis, which the caller's batch limit cannot cover. `pendingDeletes` has the waiting ids cancelled since the last
-- flush, and `cancelledKeys` all cancelled keys, for history. `bands` has each waiting id's band, or nil for UNGROUPED_BAND.
local function newStateCache(partition)
  return { partition = partition, buffer = newWriteBuffer(partition), bytesRead = 0,
    states = {}, bands = {}, records = {}, pendingDeletes = {}, cancelledKeys = {} }
end

local function setWaitingState(cache, id, score)
  cache.states[id] = WAITING
  if cache.partition.mayHaveMessageOptions then
    local _, band = decodeWaitingScore(score)
    cache.bands[id] = band ~= UNGROUPED_BAND and band or nil
  end
end

local function loadRunningState(cache, id)
  local replacementBytes = redis.call('HSTRLEN', KEY.successors, id)
  cache.states[id] = replacementBytes == 0 and RUNNING
    or replacementBytes == #CANCEL_MARKER and RUNNING_CANCELLED or RUNNING_REPLACED
end

-- Loads ids[firstIndex..lastIndex]. `storedRecords` has their records, if the caller has already read them.
local function loadStates(cache, ids, firstIndex, lastIndex, storedRecords)
  -- One HMGET is faster than an HEXISTS per id, but copies the records, so it is used only if none is large.
  if not storedRecords then
    local largeSizes = findLargeRecordSizes(cache.partition, ids, firstIndex, lastIndex)
    storedRecords = not largeSizes and redis.call('HMGET', KEY.messages, unpack(ids, firstIndex, lastIndex))
  end
  local existingIds, count = nil, 0
  for i = firstIndex, lastIndex do
    if (storedRecords and storedRecords[i - firstIndex + 1])
      or (not storedRecords and redis.call('HEXISTS', KEY.messages, ids[i]) == 1) then
      existingIds, count = existingIds or { nil }, count + 1
      existingIds[count] = ids[i]
    end
  end
  if count > 0 then
    local scores = redis.call('ZMSCORE', KEY.waiting, unpack(existingIds))
    for i = 1, count do
      if scores[i] then
        setWaitingState(cache, existingIds[i], scores[i])
      else
        loadRunningState(cache, existingIds[i])
      end
    end
  end
end

local function flushStateCache(cache)
  flushWriteBuffer(cache.buffer)
  local deletedIds
  for i = 1, #cache.pendingDeletes do
    -- A later command of the batch may have scheduled the id again.
    if not cache.states[cache.pendingDeletes[i]] then
      deletedIds = appendValue(deletedIds, cache.pendingDeletes[i])
    end
  end
  if deletedIds then
    deleteWaitingMessages(cache.buffer, deletedIds)
    cache.pendingDeletes = {}
  end
end

-- Whether `id` has no message, or only a running one that has been cancelled.
local function isAbsent(cache, id)
  return not cache.states[id] or cache.states[id] == RUNNING_CANCELLED
end

-- Returns the decoded message of `id`, which must not be absent. In state RUNNING_REPLACED that is the replacement.
local function getMessage(cache, id)
  local record = cache.records[id]
  if not record then
    record = cache.states[id] == RUNNING_REPLACED and select(2, decodeReplacement(redis.call('HGET', KEY.successors, id)))
      or redis.call('HGET', KEY.messages, id) or ''
    cache.records[id], cache.bytesRead = record, cache.bytesRead + #record
  end
  return decodeRecord(record)
end

-- Releases the group membership and stack trace reference of a waiting message that is being replaced or cancelled.
local function releaseReferences(cache, id)
  releaseWaitingMessage(cache.partition, id)
  local attributes = cache.bands[id] and getMessage(cache, id).attributes
  if attributes and attributes[Attribute.GROUP_SEQUENCE] then
    removeFromGroup(getGroupBuffer(cache.buffer), attributes[Attribute.GROUP], attributes[Attribute.GROUP_SEQUENCE], id)
  elseif attributes and attributes[Attribute.GROUP] then
    removeReservation(attributes[Attribute.GROUP], getPausedSequence(), id)
  end
  if hasLargeRecordsOrStacks(cache.partition) then
    adjustStackRefcount(cache.buffer, getMessage(cache, id).attributes[Attribute.STACK_FINGERPRINT], -1)
  end
end

-- Releases the position of the pending replacement of a running `id`, if it has one, before that is overwritten.
local function releaseReplacement(cache, id)
  if cache.states[id] == RUNNING_REPLACED and cache.partition.mayHaveMessageOptions then
    releasePosition(cache.buffer, id, getMessage(cache, id))
  end
end

-- Stores `record` as a waiting message, or as the pending replacement if `id` is running. Returns the Outcome.
-- `attributes` is the result of readAttributes for `record`.
local function putDecodedRecord(cache, id, dueTime, record, attributes)
  local state = cache.states[id]
  if state and state ~= WAITING then
    releaseReplacement(cache, id)
    if attributes and attributes[Attribute.GROUP] then
      local message = decodeRecord(record)
      reservePosition(cache.buffer, id, message, dueTime)
      record = encodeRecord(message)
    end
    redis.call('HSET', KEY.successors, id, struct.pack('>d', dueTime) .. record)
    cache.states[id] = RUNNING_REPLACED
  else
    if state then
      releaseReferences(cache, id)
    elseif attributes and isOneOffRun(id) then
      addSecondaryKey(cache.partition, id)
    end
    local band
    record, band = enqueueRecord(cache.buffer, id, dueTime, record, attributes)
    cache.states[id] = WAITING
    if band ~= UNGROUPED_BAND or cache.bands[id] then
      cache.bands[id] = band ~= UNGROUPED_BAND and band or nil
    end
  end
  if attributes and attributes[Attribute.RULE] and not id:find('\255', 1, true) then
    putSeriesId(cache.buffer, id)
  end
  cache.records[id] = record
  return state and Outcome.REPLACED or Outcome.CREATED
end

local function putMessage(cache, id, dueTime, record)
  return putDecodedRecord(cache, id, dueTime, record, readAttributes(record))
end
