-- The steps that end a claim, shared by settlement and lease recovery.
-- Keys include: successors (pending replacements of running messages), claims (each lease's messages)
--include read-lease
--include decrement-group-counts
--include decode-replacement
--include continue-series
--include remember-finished-series

local function deleteLease(token)
  redis.call('ZREM', KEY.leases, token)
  redis.call('HDEL', KEY.claims, token, token .. OPEN_SUFFIX, token .. GROUPS_SUFFIX)
end

-- Returns each claim's group by its index in the lease, and their concatenated sequences; nil if no claim has a group.
local function readLeaseGroups(partition, token)
  local packedGroups = partition.mayHaveMessageOptions and redis.call('HGET', KEY.claims, token .. GROUPS_SUFFIX)
  if packedGroups then
    return cmsgpack.unpack(packedGroups)
  end
  return nil
end

local function countEndedClaim(endedCounts, group)
  if group ~= '' then
    endedCounts[group] = (endedCounts[group] or 0) + 1
  end
end

-- Returns the message in `replacement`, the id's value in `successors`, and its due time, if it results from a rule change
-- or a reschedule of the running series (recurring message). Otherwise returns nil.
local function findSeriesChange(id, replacement, runningMessage)
  local dueTime, record = decodeReplacement(replacement)
  local message = record and runningMessage.attributes[Attribute.RULE] and not id:find('\255', 1, true) and decodeRecord(record)
  if message and continuesRunningSeries(message, dueTime, runningMessage) then
    return message, dueTime
  end
  return nil
end

-- For an occurrence that needs another attempt: if `replacement` changes its series, moves that change into
-- `runningMessage` and returns true. Unless `isExecuted`, that requires an earlier attempt.
local function mergeSeriesChange(buffer, id, replacement, runningMessage, isExecuted)
  local newMessage, dueTime = findSeriesChange(id, replacement, runningMessage)
  if not newMessage or not (isOccurrenceStarted(runningMessage)
    or (isExecuted and not hasSeriesFlag(runningMessage.attributes[Attribute.RECURRENCE_STATE], SeriesFlag.RULE_CHANGED))) then
    return false
  end
  releasePosition(buffer, id, newMessage)
  local isRescheduled = dueTime ~= getFireTime(newMessage.attributes[Attribute.RECURRENCE_STATE])
  continueAfterOccurrence(runningMessage, newMessage, isRescheduled and dueTime or 0)
  redis.call('HDEL', KEY.successors, id)
  return true
end

-- Makes `newMessage` from findSeriesChange follow the ended attempt, and returns its due time; nil if the series is
-- finished. `details` has the next occurrence, if the attempt has ended the running one.
local function applySeriesChange(id, newMessage, dueTime, runningMessage, details)
  local rule, nextState = runningMessage.attributes[Attribute.RULE], details and details.nextRecurrenceState
  if not hasSameProgress(newMessage, runningMessage) then
    return continueSeries(newMessage, dueTime, rule, nextState or runningMessage.attributes[Attribute.RECURRENCE_STATE])
  elseif nextState and not details.nextDueTime then
    rememberFinishedSeries(id, rule, nextState, now)
    return nil
  end
  newMessage.attributes[Attribute.RECURRENCE_STATE] = nextState or newMessage.attributes[Attribute.RECURRENCE_STATE]
  return dueTime
end

-- Ends the attempt of a message that was cancelled or replaced while running. `replacement` is the id's value in
-- `successors`. See applySeriesChange for the optional `details`.
local function applyReplacement(buffer, id, replacement, runningMessage, details)
  local dueTime, record = decodeReplacement(replacement)
  adjustStackRefcount(buffer, runningMessage.attributes[Attribute.STACK_FINGERPRINT], -1)
  if record and findAttribute(record, Attribute.GROUP) then
    releasePosition(buffer, id, decodeRecord(record))
  end
  local newMessage = findSeriesChange(id, replacement, runningMessage)
  if newMessage then
    dueTime = applySeriesChange(id, newMessage, dueTime, runningMessage, details)
    record = dueTime and encodeRecord(newMessage)
  end
  if not record then
    deleteRecords(buffer, { id })
  else
    enqueueRecord(buffer, id, dueTime, record, readAttributes(record))
  end
  redis.call('HDEL', KEY.successors, id)
end
