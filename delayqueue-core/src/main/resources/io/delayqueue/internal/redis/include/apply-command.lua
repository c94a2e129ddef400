-- Applies schedule, reschedule and cancel commands to the state cache, and returns their Outcome.
-- `dueTime` is when the message can be claimed. `scheduledFor` is the requested time if that is in the past (`dueTime`
-- is then `now`), and otherwise nil. A series is a recurring message.
-- Keys include: successors (pending replacements of running messages)
--include mark-in-doubt
--include require-format
--include get-required-format
--include parse-qualified-id
--include get-original-due-time
--include continue-series
--include remember-finished-series

-- Replaces a series' body and options. Its due time, recurrence state, attempts and any running occurrence are
-- unaffected. It is no longer in doubt.
local function updateSeries(cache, id, oldMessage, newMessage)
  clearInDoubt(oldMessage)
  newMessage.attributes[Attribute.RECURRENCE_STATE] = oldMessage.attributes[Attribute.RECURRENCE_STATE]
  local record = encodeRecord(setContent(oldMessage, newMessage))
  if cache.states[id] == RUNNING_REPLACED then
    return putMessage(cache, id, (decodeReplacement(redis.call('HGET', KEY.successors, id))), record)
  end
  putRecord(cache.buffer, id, record)
  cache.records[id] = record
  return Outcome.REPLACED
end

-- Changes the rule of a waiting series whose occurrence has started, which keeps its due time and its retries. Returns
-- false if it only has the Attribute.SCHEDULED_FOR of an earlier due time.
local function changeStartedSeries(cache, id, message, newMessage)
  flushStateCache(cache)
  local dueTime = getOriginalDueTime(id, (decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, id))))
  if not isOccurrenceStarted(setScheduledFor(message, getScheduledFor(message, dueTime), dueTime)) then
    return false
  end
  continueAfterOccurrence(message, newMessage, 0)
  adjustStackRefcount(cache.buffer, message.attributes[Attribute.STACK_FINGERPRINT], 1)
  putMessage(cache, id, dueTime, encodeRecord(message))
  return true
end

-- Whether a change of the series `message` of `id` takes effect only after a running occurrence.
local function followsRunningOccurrence(cache, id, message)
  return cache.states[id] == RUNNING or (cache.states[id] == RUNNING_REPLACED and continuesRunningSeries(message,
    (decodeReplacement(redis.call('HGET', KEY.successors, id))), decodeRecord(redis.call('HGET', KEY.messages, id) or '')))
end

-- Schedules the series `newMessage`. It continues the series `oldMessage`, or else a finished series of `id`.
local function scheduleSeries(cache, id, dueTime, newMessage, oldMessage, scheduledFor)
  local attributes, oldAttributes, status = newMessage.attributes, oldMessage and oldMessage.attributes or {}, nil
  local oldRule, oldState = oldAttributes[Attribute.RULE], oldAttributes[Attribute.RECURRENCE_STATE]
  if not oldRule then
    status, oldRule, oldState = OccurrenceStatus.NOT_DUE, findFinishedSeries(cache.partition, id)
    if not oldMessage and (hasSeriesFlag(attributes[Attribute.RECURRENCE_STATE], SeriesFlag.NO_OCCURRENCE)
      or hasSameSchedule(attributes, oldRule, oldState)) then
      redis.call('ZADD', KEY.finished, 'XX', formatInt(oldRule and now or 0), id)
      return Outcome.KEPT
    end
  elseif attributes[Attribute.GROUP] == oldAttributes[Attribute.GROUP] and hasSameSchedule(attributes, oldRule, oldState) then
    return updateSeries(cache, id, oldMessage, newMessage)
  elseif followsRunningOccurrence(cache, id, oldMessage) then
    status = OccurrenceStatus.STARTED
  elseif cache.states[id] == WAITING and isOccurrenceStarted(oldMessage) and changeStartedSeries(cache, id, oldMessage, newMessage) then
    return Outcome.REPLACED
  end
  local newDueTime = oldRule and continueSeries(newMessage, dueTime, oldRule, oldState, status) or dueTime
  return putMessage(cache, id, newDueTime, encodeRecord(setScheduledFor(newMessage, scheduledFor or newDueTime, newDueTime)))
end

-- Debounce: replacing a message delays it until at most maxWait after it was first scheduled. `oldMessage` is the
-- message that it replaces, if any. Returns the new `dueTime` and `scheduledFor`.
local function applyMaxWait(newMessage, oldMessage, dueTime, scheduledFor)
  local attributes = newMessage.attributes
  local firstScheduledAt = oldMessage and oldMessage.attributes[Attribute.FIRST_SCHEDULED_AT] or struct.pack('>d', now)
  attributes[Attribute.FIRST_SCHEDULED_AT] = firstScheduledAt
  local deadline = struct.unpack('>d', firstScheduledAt) + struct.unpack('>d', attributes[Attribute.MAX_WAIT])
  local cappedDueTime = math.min(dueTime, deadline)
  -- A position from the hold of a transaction must not be later than the due time.
  if attributes[Attribute.GROUP_SEQUENCE] and struct.unpack(SEQUENCE_FORMAT, attributes[Attribute.GROUP_SEQUENCE]) > cappedDueTime then
    clearPosition(newMessage)
  end
  -- Expiry counts from `scheduledFor`, so a deadline that passed before this call must not become that time.
  return cappedDueTime, scheduledFor or math.min(dueTime, math.max(deadline, now))
end

local function scheduleMessage(cache, id, dueTime, record, scheduledFor)
  local attributes = readAttributes(record)
  local maxWait = attributes and attributes[Attribute.MAX_WAIT]
  local oldMessage = (maxWait or (attributes and attributes[Attribute.RULE])) and not isAbsent(cache, id) and getMessage(cache, id)
  if attributes and record:byte(1) == RecordType.WITH_OPTIONS then
    requireFormat(cache.partition, getRequiredFormat(attributes))
  end
  if oldMessage and oldMessage.attributes[Attribute.PAUSED] and attributes[Attribute.RULE] then
    record, attributes[Attribute.PAUSED] = addAttribute(record, Attribute.PAUSED, ''), ''
  end
  if attributes and attributes[Attribute.RULE] then
    return scheduleSeries(cache, id, dueTime, decodeRecord(record), oldMessage, scheduledFor)
  elseif maxWait or scheduledFor then
    local newMessage = decodeRecord(record)
    if maxWait then
      dueTime, scheduledFor = applyMaxWait(newMessage, cache.states[id] ~= RUNNING and oldMessage, dueTime, scheduledFor)
    end
    record = encodeRecord(setScheduledFor(newMessage, scheduledFor, dueTime))
    attributes = readAttributes(record)
  end
  return putDecodedRecord(cache, id, dueTime, record, attributes)
end

-- See setDueTime for `keepsEarlierPosition`. `heldRecord` (optional) has the position that a held reschedule reserved.
local function rescheduleMessage(cache, id, dueTime, scheduledFor, keepsEarlierPosition, heldRecord)
  local state = cache.states[id]
  if isAbsent(cache, id) then
    return Outcome.NOT_FOUND
  elseif id:find('\255.') then
    -- A replayed occurrence or a dead-letter callback keeps the time that its handler sees.
    local attribute = getMessage(cache, id).attributes[Attribute.SCHEDULED_FOR]
    scheduledFor = attribute and struct.unpack('>d', attribute) or scheduledFor
  end
  if state ~= WAITING or cache.bands[id] then
    local message = state == RUNNING and copyForRedelivery(getMessage(cache, id)) or getMessage(cache, id)
    adjustStackRefcount(cache.buffer, message.attributes[Attribute.STACK_FINGERPRINT], 1)
    local attributes = setDueTime(message, dueTime, scheduledFor, keepsEarlierPosition).attributes
    if heldRecord and attributes[Attribute.GROUP] == findAttribute(heldRecord, Attribute.GROUP) then
      attributes[Attribute.GROUP_SEQUENCE] = attributes[Attribute.GROUP_SEQUENCE]
        or findAttribute(heldRecord, Attribute.GROUP_SEQUENCE)
    end
    putMessage(cache, id, dueTime, encodeRecord(message))
    return state == WAITING and Outcome.RESCHEDULED or Outcome.RUNNING
  elseif scheduledFor then
    cache.records[id] = encodeRecord(setScheduledFor(getMessage(cache, id), scheduledFor, dueTime))
    putRecord(cache.buffer, id, cache.records[id])
  end
  releaseWaitingMessage(cache.partition, id)
  putWaiting(cache.buffer, id, dueTime)
  return Outcome.RESCHEDULED
end

local function cancelMessage(cache, id)
  local state = cache.states[id]
  if not state then
    return Outcome.NOT_FOUND
  elseif state ~= RUNNING_CANCELLED then
    cache.cancelledKeys[#cache.cancelledKeys + 1] = id
  end
  if state == WAITING then
    releaseReferences(cache, id)
    cache.states[id], cache.pendingDeletes[#cache.pendingDeletes + 1] = nil, id
    return Outcome.CANCELLED
  end
  releaseReplacement(cache, id)
  redis.call('HSET', KEY.successors, id, CANCEL_MARKER)
  cache.states[id] = RUNNING_CANCELLED
  return Outcome.RUNNING
end

-- Returns the key that a cancel or reschedule of the loaded `id` addresses, and loads its state.
local function resolveKey(cache, id)
  local key = not cache.states[id] and parseQualifiedId(id)
  if key then
    flushStateCache(cache)
    loadStates(cache, { key }, 1, 1)
  end
  return key or id
end

local function applyCommand(cache, kind, id, dueTime, record, scheduledFor)
  if kind == CommandKind.CANCEL or kind == CommandKind.RESCHEDULE then
    local key = resolveKey(cache, id)
    if kind == CommandKind.CANCEL then
      return cancelMessage(cache, key)
    end
    return rescheduleMessage(cache, key, dueTime, scheduledFor, false, record)
  elseif kind == CommandKind.SCHEDULE or isAbsent(cache, id)
    or (kind == CommandKind.IF_ABSENT_OR_RUNNING and cache.states[id] == RUNNING) then
    local outcome = scheduleMessage(cache, id, dueTime, record, scheduledFor)
    return (kind == CommandKind.SCHEDULE or outcome == Outcome.KEPT) and outcome or Outcome.CREATED
  end
  dropMarks(cache, id)
  return Outcome.KEPT
end
