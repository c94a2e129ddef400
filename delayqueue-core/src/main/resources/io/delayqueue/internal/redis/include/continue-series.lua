-- A series (recurring message) whose rule changes continues after its last completed occurrence. Lua has no calendar, so
-- it only stores the previous rule and recurrence state in the new recurrence state. RuleChange.java documents that
-- layout, and computes the next fire time from it.
--include transfer-message

-- Attribute.RECURRENCE_STATE begins with the start time (8 bytes), the SeriesFlags (1) and the fire time (8).
local SERIES_HEADER_BYTES = 17

local function hasSeriesFlag(recurrenceState, flag)
  return bit.band(recurrenceState:byte(9), flag) ~= 0
end

local function getFireTime(recurrenceState)
  return (struct.unpack('>i8', recurrenceState, 10))
end

-- Whether `attributes` have `oldRule`, and also the start time of `oldState` if the caller set one.
local function hasSameSchedule(attributes, oldRule, oldState)
  local recurrenceState = attributes[Attribute.RECURRENCE_STATE]
  if attributes[Attribute.RULE] ~= oldRule then
    return false
  end
  local requestedStart = hasSeriesFlag(oldState, SeriesFlag.CONTINUED) and oldState:sub(-8) or oldState:sub(1, 8)
  return not hasSeriesFlag(recurrenceState, SeriesFlag.EXPLICIT_START) or recurrenceState:sub(1, 8) == requestedStart
end

-- Whether the pending occurrence of a series has had an attempt. One whose fire time is unresolved has had none.
local function isOccurrenceStarted(message)
  local recurrenceState = message.attributes[Attribute.RECURRENCE_STATE]
  if hasSeriesFlag(recurrenceState, SeriesFlag.RULE_CHANGED) then
    return recurrenceState:byte(-1) == OccurrenceStatus.STARTED
  end
  return message.attempts > 0 or bit.band(message.flags, Flag.BATCH_OF_ONE) ~= 0
    or message.attributes[Attribute.SCHEDULED_FOR] ~= nil
end

-- Returns the arguments, or the previous rule and recurrence state if `recurrenceState` has a rule change.
local function getResolvedSeries(rule, recurrenceState)
  if not hasSeriesFlag(recurrenceState, SeriesFlag.RULE_CHANGED) then
    return rule, recurrenceState
  end
  local ruleEnd = #recurrenceState - 11
  local headerEnd = ruleEnd - struct.unpack('>I2', recurrenceState, ruleEnd + 1)
  return recurrenceState:sub(headerEnd + 1, ruleEnd), recurrenceState:sub(headerEnd - SERIES_HEADER_BYTES + 1, headerEnd)
    .. recurrenceState:sub(SERIES_HEADER_BYTES + 1, headerEnd - SERIES_HEADER_BYTES)
end

local function encodeRuleChange(newState, fireTime, oldRule, oldState, status, nextDueTime)
  local flags = bit.band(newState:byte(9), SeriesFlag.EXPLICIT_START) + SeriesFlag.RULE_CHANGED
  return newState:sub(1, 8) .. struct.pack('>Bi8', flags, fireTime) .. oldState:sub(SERIES_HEADER_BYTES + 1)
    .. oldState:sub(1, SERIES_HEADER_BYTES) .. oldRule .. struct.pack('>I2i8B', #oldRule, nextDueTime, status)
end

-- Makes the new series `message` continue the one with `oldRule` and `oldState`, and returns its due time. `status` is the
-- OccurrenceStatus of the old one; if nil, it follows from the old fire time.
local function continueSeries(message, dueTime, oldRule, oldState, status)
  local newState = message.attributes[Attribute.RECURRENCE_STATE]
  local previousRule, previousState = getResolvedSeries(oldRule, oldState)
  local firstDueTime = hasSeriesFlag(newState, SeriesFlag.NO_OCCURRENCE) and struct.unpack('>i8', newState) or getFireTime(newState)
  status = status or getFireTime(previousState) <= now and OccurrenceStatus.OVERDUE or OccurrenceStatus.NOT_DUE
  local fireTime = status == OccurrenceStatus.OVERDUE and math.min(firstDueTime, getFireTime(previousState)) or firstDueTime
  message.attributes[Attribute.RECURRENCE_STATE] = encodeRuleChange(newState, fireTime, previousRule, previousState, status, 0)
  -- Any other `dueTime` is that of a reschedule.
  if dueTime ~= firstDueTime or dueTime == fireTime then
    return dueTime
  end
  clearPosition(message)
  return fireTime
end

-- Gives `message`, whose occurrence has started, the body and options of `newMessage`. The new rule applies once that
-- occurrence has ended. Unless `nextDueTime` is 0, the following occurrence is then due at that time.
local function continueAfterOccurrence(message, newMessage, nextDueTime)
  local attributes = message.attributes
  local oldRule, oldState = getResolvedSeries(attributes[Attribute.RULE], attributes[Attribute.RECURRENCE_STATE])
  local newState = newMessage.attributes[Attribute.RECURRENCE_STATE]
  if hasSeriesFlag(newState, SeriesFlag.CONTINUED) then
    newState = newState:sub(-8) .. newState:sub(9)
  end
  if attributes[Attribute.GROUP] ~= newMessage.attributes[Attribute.GROUP] then
    clearPosition(message)
  end
  copyMessageState(setContent(message, newMessage), newMessage)
  attributes[Attribute.RECURRENCE_STATE] =
    encodeRuleChange(newState, getFireTime(oldState), oldRule, oldState, OccurrenceStatus.STARTED, nextDueTime)
end

local function hasSameProgress(message, otherMessage)
  return message.attributes[Attribute.RULE] == otherMessage.attributes[Attribute.RULE]
    and message.attributes[Attribute.RECURRENCE_STATE] == otherMessage.attributes[Attribute.RECURRENCE_STATE]
end

-- Whether the pending `replacement` of `runningMessage` results from a rule change or a reschedule of that series. One
-- that follows a cancel can have the same rule and recurrence state, but is due at its own fire time.
local function continuesRunningSeries(replacement, dueTime, runningMessage)
  local recurrenceState = replacement.attributes[Attribute.RECURRENCE_STATE]
  if not recurrenceState or not runningMessage.attributes[Attribute.RULE] then
    return false
  end
  return (hasSeriesFlag(recurrenceState, SeriesFlag.RULE_CHANGED) and recurrenceState:byte(-1) == OccurrenceStatus.STARTED)
    or (hasSameProgress(replacement, runningMessage) and getFireTime(recurrenceState) ~= dueTime)
end
