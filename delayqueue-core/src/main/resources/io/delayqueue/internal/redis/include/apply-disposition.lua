-- Applies the consumer's disposition (done, retry, dead, ...) to the message of one claim. The consumer also computes the
-- new attempt history and due time, so there is no retry policy here. `scheduledFor` is the time that the producer
-- requested; unlike `dueTime`, it does not change with a retry. A series is a recurring message.
-- `context` is the state of the script call: see settle-claims.lua.
-- Keys include: stacks (stack traces)
--include finish-attempt
--include add-dead-letter
--include is-dead-letter-callback
--include trim-series-dead-letters
local KEEPS_MESSAGE = {
  [Disposition.RETRY] = true, [Disposition.POSTPONE] = true, [Disposition.INTERRUPTED] = true, [Disposition.REQUEUE] = true,
  [Disposition.START_POISON_CHECK] = true, [Disposition.BATCH_FAILED] = true,
}

-- Sets the failure time of `message`. At maxmemory it stores no new text: it keeps the error only if the stack trace is
-- that of `storedMessage`, and the fingerprint only if `stacks` already has it.
local function recordFailure(context, message, storedMessage)
  local fingerprint = message.attributes[Attribute.STACK_FINGERPRINT]
  message.failedAt = now
  if context.outOfMemory then
    message.error = fingerprint and fingerprint == storedMessage.attributes[Attribute.STACK_FINGERPRINT]
      and storedMessage.error or ''
    if fingerprint and redis.call('HEXISTS', KEY.stacks, fingerprint) == 0 then
      message.attributes[Attribute.STACK_FINGERPRINT] = nil
    end
  end
end

-- The callback gets the due time at which its message was claimed, so it does not wait behind the backlog.
local function enqueueDeadLetterCallback(buffer, key, message, details)
  local callback = setScheduledFor(copyForRedelivery(message), details.scheduledFor, details.claimedDueTime)
  callback.attempts, callback.error = message.attempts, message.error
  putRecord(buffer, key, encodeRecord(callback))
  putWaiting(buffer, key, details.claimedDueTime)
end

-- A message that is still due keeps its sequence in its group if it never started or its whole batch failed. Any other
-- blocks the group if order is strict, and otherwise gets a sequence at its new due time.
local function requeueMessage(context, id, disposition, message, details)
  if (disposition ~= Disposition.REQUEUE and disposition ~= Disposition.BATCH_FAILED) or details.dueTime > now then
    if context.groupOptions.isStrict then
      setBlockingPosition(message)
      context.anyBlocking = context.anyBlocking or message.attributes[Attribute.GROUP_SEQUENCE]
    else
      clearPosition(message)
    end
  end
  enqueueMessage(context.buffer, id, details.dueTime, setScheduledFor(message, details.scheduledFor, details.dueTime),
    details.dueTime)
end

-- Returns a message that never started to its previous position, without writing its record, unless it is a series
-- that has been paused since. `groups` and `sequences` are from readLeaseGroups.
local function restoreClaim(buffer, id, dueTime, claimIndex, groups, sequences)
  local group = groups and groups[claimIndex] or ''
  local record = buffer.partition.format > Format.MESSAGE_OPTIONS and redis.call('HGET', KEY.messages, id)
  local attributes = record and readAttributes(record)
  if isPausedSeries(id, attributes) then
    enqueueRecord(buffer, id, dueTime, record, attributes)
  elseif group == '' then
    putWaiting(buffer, id, dueTime)
  else
    local sequence = sequences:sub((claimIndex - 1) * SEQUENCE_BYTES + 1, claimIndex * SEQUENCE_BYTES)
    addToGroup(getGroupBuffer(buffer), group, sequence, id, dueTime)
    putWaiting(buffer, id, GROUP_SCORE_OFFSET + dueTime)
  end
end

-- Settles a claim that needs its record read. Returns the settlement result.
local function settleWithDetails(context, id, disposition, details, replacement)
  local buffer, record = context.buffer, redis.call('HGET', KEY.messages, id)
  -- Fast path: a series advances to its next occurrence without being decoded.
  local nextRecord = details.nextRecurrenceState and record and not replacement and not KEEPS_MESSAGE[disposition]
    and disposition ~= Disposition.DEAD and details.nextDueTime and replaceRecurrenceState(record, details.nextRecurrenceState)
  if nextRecord then
    putRecord(buffer, id, nextRecord)
    putWaiting(buffer, id, details.nextDueTime)
    return SettlementResult.APPLIED
  end
  local storedMessage, keepsMessage = decodeRecord(record or ''), KEEPS_MESSAGE[disposition]
  -- An occurrence keeps its retries and its dead letter through a rule change or a reschedule of its series.
  local isUnstarted = disposition == Disposition.REQUEUE or disposition == Disposition.START_POISON_CHECK
  if replacement and keepsMessage and mergeSeriesChange(buffer, id, replacement, storedMessage, not isUnstarted) then
    replacement = false
    if disposition == Disposition.START_POISON_CHECK or not details.head then
      enqueueMessage(buffer, id, details.claimedDueTime, storedMessage)
      return SettlementResult.SUPERSEDED
    end
  elseif replacement and (keepsMessage or not findSeriesChange(id, replacement, storedMessage)) then
    applyReplacement(buffer, id, replacement, storedMessage)
    return SettlementResult.SUPERSEDED
  elseif not record then
    return SettlementResult.MISSING
  end
  local message = (keepsMessage or disposition == Disposition.DEAD) and setContent(decodeRecord(details.head), storedMessage)
  if not replacement then
    adjustStackRefcount(buffer, storedMessage.attributes[Attribute.STACK_FINGERPRINT], -1)
  end
  if message then
    copyPosition(message, storedMessage)
    -- During the attempt, a transaction can time out or report its outcome, and a series can be paused.
    copyMessageState(message, storedMessage)
    if details.hasFailed then
      recordFailure(context, message, storedMessage)
    end
    adjustStackRefcount(buffer, message.attributes[Attribute.STACK_FINGERPRINT], 1)
  end
  if disposition == Disposition.DEAD then
    local key = addDeadLetter(id, setScheduledFor(message, details.scheduledFor, -1))
    if trimsDeadLetters(id, message.attributes) then
      context.deadSeriesKeys = appendValue(context.deadSeriesKeys, id)
    end
    if context.callbacksEnabled then
      enqueueDeadLetterCallback(buffer, key, message, details)
    end
  elseif disposition == Disposition.DROPPED and details.hasFailed and isDeadLetterCallback(id) then
    recordCallbackFailure(id, decodeRecord(details.head).error)
  end
  if disposition == Disposition.START_POISON_CHECK then
    -- An attempt that tests whether the message crashes the JVM is about to start. The message stays claimed.
    putRecord(buffer, id, encodeRecord(setScheduledFor(message, details.scheduledFor, details.claimedDueTime)))
  elseif keepsMessage then
    requeueMessage(context, id, disposition, message, details)
  elseif replacement then
    applyReplacement(buffer, id, replacement, storedMessage, details)
  elseif details.nextRecurrenceState and not details.nextDueTime then
    rememberFinishedSeries(id, storedMessage.attributes[Attribute.RULE], details.nextRecurrenceState, now)
    context.finishedIds[#context.finishedIds + 1] = id
  elseif details.nextRecurrenceState then
    local nextOccurrence = copyForRedelivery(storedMessage)
    nextOccurrence.attributes[Attribute.RECURRENCE_STATE] = details.nextRecurrenceState
    enqueueMessage(buffer, id, details.nextDueTime, nextOccurrence)
  else
    context.finishedIds[#context.finishedIds + 1] = id
  end
  return SettlementResult.APPLIED
end
