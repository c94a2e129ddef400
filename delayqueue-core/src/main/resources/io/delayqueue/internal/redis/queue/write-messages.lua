-- Applies a batch of write commands. A schedule, reschedule or cancel is applied immediately or, in a transaction,
-- held: stored as a prepared, uncommitted change. RELEASE commits a transaction's held changes, DISCARD rolls them
-- back, and RENEW extends their deadline.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            renewals (extended transaction deadlines), large (sizes of large records), stacks (stack traces),
--            history (results of finished messages),
--            group-order (each group's messages in order), group-turns (next poll time by group),
--            group-reserved (positions of messages that are not waiting yet),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] the number of commands, 1 if any depends on its id's message, and 1 if any has a transaction.
--            Then for each command: its kind, 1 if it has a record, the kind of its trailer, its due time (kind and ms),
--            and the trailer: a transaction and its timeout in ms, a deadline, or nothing.
--            From [7]: each command's id, then the record of each command that has one.
-- Result:    one Outcome byte per processed command, or 0 if it was rejected at maxmemory. Processing stops early after
--            MAX_READ_BYTES. A successful hold, RELEASE, DISCARD and RENEW give DEFERRED.
--            It also stops at a cancel that has more one-off runs to remove. If that is the first command, the result is
--            empty and is not saved, so the caller repeats the request.
-- On retry:  returns the saved result.
--include open-partition
--include save-result
--include allow-writes-at-maxmemory
--include apply-uncontended-commands
local openedPartition, rejection, anyFinishedSeries = openPartition('finished')
if rejection then
  return rejection
elseif openedPartition.savedResult then
  allowWritesAtMaxmemory()
  return saveResult(openedPartition, openedPartition.savedResult)
end

openedPartition.anyFinishedSeries = anyFinishedSeries

-- The reads that both paths need.
local commandCount, stateFlag, transactionFlag, commandOffset = struct.unpack('>I2BB', ARGV[6])
local anyHeldChange, anyLargeRecord = true, hasUnindexedLargeRecords(openedPartition)
-- Held changes that may be large are loaded per id, so that MAX_READ_BYTES can end the batch.
local loadsChangesLazily = openedPartition.hasLargeHeldRecords or anyLargeRecord
if stateFlag == 1 and (commandCount > MAX_SMALL_BATCH_SIZE or transactionFlag == 0) then
  -- EXISTS counts a repeated key each time, so the result is a bit mask: 1 for `holds`, 2 for `stacks`, 4 for `large`.
  local existsMask = redis.call('EXISTS', KEY.holds, KEY.stacks, KEY.stacks, KEY.large, KEY.large, KEY.large, KEY.large)
  anyHeldChange, anyLargeRecord = existsMask % 2 == 1, anyLargeRecord or existsMask >= 4
  openedPartition.anyLargeOrStack = existsMask >= 2
end
local prefetchedChanges = anyHeldChange and not loadsChangesLazily and (commandCount > 1 or stateFlag == 1)
  and redis.call('HMGET', KEY.held, unpack(ARGV, 7, 6 + commandCount))

local outcomes, nextRecordIndex, isAtMaxmemory, prefetchedScores = { nil }, 7 + commandCount, nil, nil
if not loadsChangesLazily then
  commandOffset, nextRecordIndex, isAtMaxmemory, prefetchedScores = applyUncontendedCommands(
    openedPartition, outcomes, commandCount, commandOffset, prefetchedChanges, anyLargeRecord)
  if outcomes[commandCount] then
    return saveResult(openedPartition, string.char(unpack(outcomes)))
  elseif outcomes[1] then
    anyHeldChange, prefetchedChanges, prefetchedScores = anyHeldChange or transactionFlag == 1, nil, nil
  end
end

-- The general path, for the remaining commands.
--end-of-fast-path
--include resolve-held-conflicts
--include cancel-one-off-runs
--include apply-late-outcome

-- A held reschedule has a copy of its message, which is delivered at the new time if its transaction ends in doubt.
local function copyRescheduledMessage(cache, id, change)
  local message = not isAbsent(cache, id) and copyWithoutAttempts(getMessage(cache, id))
  if message and message.attributes[Attribute.GROUP] == findAttribute(change[RECORD], Attribute.GROUP) then
    copyPosition(message, decodeRecord(change[RECORD]))
  end
  change[RECORD] = message and encodeRecord(message) or ''
end

local function holdChange(heldCache, id, change)
  local cache, changes, kind = heldCache.stateCache, heldCache.changesById[id] or { nil }, change[KIND]
  if kind == CommandKind.CANCEL_PRIMARY then
    change[KIND], change[KEEPS_ONE_OFF_RUNS] = CommandKind.CANCEL, true
  elseif kind == CommandKind.RESCHEDULE then
    copyRescheduledMessage(cache, id, change)
  elseif kind ~= CommandKind.SCHEDULE and isHeldSchedule(change) and isAbsent(cache, id) and not changes[1] then
    -- An ifAbsent that finds no message is unconditional, so that it precedes a later one that is released first.
    change[KIND] = CommandKind.SCHEDULE
  end
  if change[RECORD]:byte(1) == RecordType.WITH_OPTIONS then
    requireFormat(cache.partition, getRequiredFormat(readAttributes(change[RECORD])))
  end
  changes[#changes + 1] = change
  setHeldChanges(heldCache, id, changes)
end

-- Removes the changes that `transaction` holds for `id`, and applies them if `isCommit`.
local function completeHeldChanges(heldCache, id, transaction, isCommit)
  local changes, retainedChanges, anyApplied = heldCache.changesById[id], {}, false
  for i = 1, #changes do
    local change = changes[i]
    if change[TRANSACTION] ~= transaction then
      if anyApplied and (change[ORIGINAL_KIND] or change[KIND]) == CommandKind.RESCHEDULE then
        copyRescheduledMessage(heldCache.stateCache, id, change)
      end
      retainedChanges[#retainedChanges + 1] = (change[RECORD] ~= '' or not change[ORIGINAL_KIND]) and change or nil
    elseif isCommit then
      -- A reschedule has a copy but no message if a forced settlement, or one of version 0.2.0, has ended that.
      local kind = change[KIND] == CommandKind.RESCHEDULE and change[RECORD] ~= '' and not anyApplied and not retainedChanges[1]
        and not heldCache.stateCache.states[id] and CommandKind.SCHEDULE or change[KIND]
      anyApplied = true
      retainedChanges = applyAfterHeldChanges(heldCache.stateCache, retainedChanges,
        kind, id, change[DUE_TIME], change[RECORD], change[SCHEDULED_FOR])
    end
  end
  setHeldChanges(heldCache, id, retainedChanges)
end

-- As loadStates, but checks `waiting` first, which avoids reading the records of waiting messages. `scores` has the ids'
-- scores there, if the caller has already read them.
local function loadStatesWaitingFirst(cache, ids, firstIndex, lastIndex, scores)
  local remainingIds
  scores = scores or redis.call('ZMSCORE', KEY.waiting, unpack(ids, firstIndex, lastIndex))
  for i = firstIndex, lastIndex do
    if scores[i - firstIndex + 1] then
      setWaitingState(cache, ids[i], scores[i - firstIndex + 1])
    else
      remainingIds = appendValue(remainingIds, ids[i])
    end
  end
  if remainingIds then
    loadStates(cache, remainingIds, 1, #remainingIds)
  end
end

if isAtMaxmemory == nil then
  isAtMaxmemory = isOutOfMemory()
end
local cache = newStateCache(openedPartition)
if stateFlag == 1 then
  loadStatesWaitingFirst(cache, ARGV, 7 + #outcomes, 6 + commandCount, prefetchedScores)
end
local heldCache = (anyHeldChange or transactionFlag == 1) and newHeldCache(cache)
local changesById, mayHaveOneOffRuns = heldCache and heldCache.changesById or {}, openedPartition.mayHaveSecondaries
if anyHeldChange and not loadsChangesLazily then
  loadHeldChanges(heldCache, ARGV, 7 + #outcomes, 6 + commandCount, prefetchedChanges)
  cache.bytesRead = 0
end

for i = #outcomes + 1, commandCount do
  local id, outcome = ARGV[6 + i], Outcome.DEFERRED
  -- `scheduledFor` is the requested time if that is in the past (`dueTime` is then `now`), and otherwise nil.
  local kind, dueTime, scheduledFor, record, transaction, timeoutMillis, deadline
  commandOffset, nextRecordIndex, kind, dueTime, scheduledFor, record, transaction, timeoutMillis, deadline = decodeWriteCommand(
    commandOffset, nextRecordIndex)
  if anyHeldChange and loadsChangesLazily and not changesById[id] then
    loadHeldChanges(heldCache, ARGV, 6 + i, 6 + i)
  end
  local isCompletion = kind == CommandKind.RELEASE or kind == CommandKind.DISCARD
  local isRejected, isExpired = isAtMaxmemory and record, deadline and now >= deadline
  local isEffective = kind ~= CommandKind.RENEW and not isRejected and not isExpired
  if isEffective and changesById[id] then
    removeHeldEffects(heldCache, id)
  end
  if isCompletion then
    restoreTimedOutChanges(heldCache, id, transaction, kind == CommandKind.RELEASE)
  end
  local oneOffOutcome = Outcome.NOT_FOUND
  if (mayHaveOneOffRuns or anyFinishedSeries) and not isExpired and ((kind == CommandKind.CANCEL and not transaction)
    or (kind == CommandKind.RELEASE and holdsOneOffCancel(changesById[id], transaction))) then
    if anyFinishedSeries then
      forgetFinishedSeries({ id })
    end
    if mayHaveOneOffRuns then
      oneOffOutcome = cancelOneOffRuns(cache, id)
    end
  elseif kind == CommandKind.CANCEL_PRIMARY and not transaction then
    kind = CommandKind.CANCEL
  end
  if not oneOffOutcome then
    outcome = nil
  elseif isRejected then
    outcome = 0
  elseif isExpired then
    outcome = Outcome.KEPT
  elseif isCompletion then
    if changesById[id] then
      completeHeldChanges(heldCache, id, transaction, kind == CommandKind.RELEASE)
    end
  elseif kind == CommandKind.RENEW then
    redis.call('ZREMRANGEBYSCORE', KEY.renewals, '-inf', formatInt(now))
    redis.call('ZADD', KEY.renewals, formatInt(now + timeoutMillis), transaction)
  elseif transaction then
    holdChange(heldCache, id, { transaction, kind, dueTime, now + timeoutMillis, record or '', scheduledFor })
  elseif changesById[id] then
    local retainedChanges
    retainedChanges, outcome = applyAfterHeldChanges(cache, changesById[id], kind, id, dueTime, record, scheduledFor)
    setHeldChanges(heldCache, id, retainedChanges)
  else
    outcome = applyCommand(cache, kind, id, dueTime, record, scheduledFor)
  end
  if isEffective and changesById[id] then
    addHeldEffects(heldCache, id)
  end
  if not outcome then
    break
  elseif not transaction and (outcome == Outcome.NOT_FOUND or oneOffOutcome == Outcome.RUNNING) then
    outcome = oneOffOutcome
  end
  outcomes[i] = outcome
  if cache.bytesRead >= MAX_READ_BYTES then
    break
  end
end
flushStateCache(cache)
if heldCache and next(heldCache.dirtyChanges) then
  flushHeldCache(heldCache)
end
if #cache.cancelledKeys > 0 then
  recordHistory(RunResult.CANCELLED, cache.cancelledKeys, isAtMaxmemory)
end
if not outcomes[1] then
  return ''
end
return saveResult(openedPartition, string.char(unpack(outcomes)))
