-- Resolves held changes (the prepared, uncommitted writes of transactions) that are past their deadline. They are in
-- doubt: their transaction may or may not have committed. So they may release (enqueue) a message, but never delete or
-- replace one.
-- Keys include: holds (deadlines of uncommitted changes), renewals (extended transaction deadlines)
--include release-held-message
--include update-held-effects
--include await-log-resolver
--include is-move-hold
--include apply-command
local RELEASE_RETRY_MILLIS, MAX_MARKED_ONE_OFF_RUNS, LATE_OUTCOME_MILLIS = 1000, 100, 600000

-- Consumers send a heartbeat every 2 s, so a longer gap suggests that producers could not reach Redis either.
local MIN_OUTAGE_MILLIS, MAX_GRACE_MILLIS = 4000, 10000

-- After an outage, no hold times out for as long as it lasted, up to MAX_GRACE_MILLIS, so that live producers can
-- reconnect and send their outcomes. `lastHeartbeatTime` is that of any consumer, or nil. An idle consumer sends few
-- heartbeats, so it passes `maxOutageMillis`, the time since it last knew that Redis was reachable.
local function startGraceAfterOutage(partition, lastHeartbeatTime, maxOutageMillis)
  local outageMillis = math.min(now - (lastHeartbeatTime or now), maxOutageMillis)
  if outageMillis >= MIN_OUTAGE_MILLIS and redis.call('EXISTS', KEY.holds) == 1 then
    partition.graceEndTime = math.max(partition.graceEndTime, now + math.min(outageMillis, MAX_GRACE_MILLIS))
    redis.call('HSET', KEY.meta, 'grace-until', formatInt(partition.graceEndTime))
  end
end

-- Marks the existing message of `id`, if the timed-out `change` of a transaction would have cancelled or replaced it.
local function markTarget(cache, id, change)
  local kind = change[KIND]
  local prefix = kind == CommandKind.CANCEL and CANCELLED_MARK
    or (kind == CommandKind.SCHEDULE or kind == CommandKind.RESCHEDULE) and change[RECORD] ~= '' and REPLACED_MARK
  if prefix then
    updateMessage(cache, id, addMark(cache.partition, getMessage(cache, id), prefix .. change[TRANSACTION]))
  elseif kind == CommandKind.IF_ABSENT then
    dropMarks(cache, id)
  end
end

-- Returns the end time of the last occurrence in a recurrence state with no rule change, or nil. See RecurrenceState.java.
local function findLastEndTime(recurrenceState)
  local length = #recurrenceState - (hasSeriesFlag(recurrenceState, SeriesFlag.CONTINUED) and 16 or 0)
  return length >= 30 and struct.unpack('>I6', recurrenceState, 25) or nil
end

-- Whether the due `change` of a series (recurring message) needs a copy for its first occurrence. It does only if its
-- schedule is new, and the existing series with `oldAttributes` has neither run since that fire time nor is due or paused.
local function needsSeriesCopy(change, oldAttributes)
  local attributes = readAttributes(change[RECORD])
  local newState, oldRule, oldState =
    attributes[Attribute.RECURRENCE_STATE], oldAttributes[Attribute.RULE], oldAttributes[Attribute.RECURRENCE_STATE]
  if change[ORIGINAL_KIND] == CommandKind.RESCHEDULE or oldAttributes[Attribute.PAUSED]
    or hasSeriesFlag(newState, SeriesFlag.NO_OCCURRENCE) or hasSameSchedule(attributes, oldRule, oldState) then
    return false
  end
  local _, resolvedState = getResolvedSeries(oldRule, oldState)
  return getFireTime(resolvedState) > now and (findLastEndTime(resolvedState) or -math.huge) < getFireTime(newState)
end

local function retainInDoubt(change, deadline, awaitsLateOutcome)
  change[TRANSACTION], change[KIND], change[DEADLINE] = '', CommandKind.SCHEDULE, deadline
  change[AWAITS_LATE_OUTCOME] = awaitsLateOutcome
  return change
end

-- Returns the held change that replaces `change`, if any, whether a message was released, and an optional second held change.
local function releaseInDoubt(cache, id, change)
  local kind, dueTime = change[KIND], change[DUE_TIME]
  if change[AWAITS_LATE_OUTCOME] then
    -- A commit that finds a mark but no change would cancel the series.
    if not isAbsent(cache, id) then
      dropMarks(cache, id)
    end
    return nil
  elseif change[TRANSACTION] ~= '' and not isMoveHold(change) then
    change[ORIGINAL_TRANSACTION], change[ORIGINAL_KIND] = change[TRANSACTION], kind
    local key = kind == CommandKind.CANCEL and resolveKey(cache, id) or id
    if not isAbsent(cache, key) and not change[IS_SUPERSEDED] then
      markTarget(cache, key, change)
    end
  end
  if kind == IN_DOUBT_COPY then
    return cache.states[loadCopyState(cache, id)] and newCopyMarker()
  elseif change[RECORD] == '' or (not isAbsent(cache, id) and kind == CommandKind.IF_ABSENT) then
    return nil
  end
  local targetKey, changesSeries = id, false
  if not isAbsent(cache, id) then
    changesSeries = dueTime <= now and change[ORIGINAL_TRANSACTION] and findAttribute(change[RECORD], Attribute.RULE)
      and getMessage(cache, id).attributes[Attribute.RULE]
    if changesSeries and not needsSeriesCopy(change, getMessage(cache, id).attributes) then
      return retainInDoubt(change, now + LATE_OUTCOME_MILLIS, true)
    end
    -- The change stays held until `dueTime`, since the id may be free by then. After that it needs the copy's key.
    -- A move can hold a key with a suffix, which has no copy.
    targetKey = dueTime <= now and not id:find('\255', 1, true) and loadCopyState(cache, id)
    if not targetKey or not isAbsent(cache, targetKey) then
      return retainInDoubt(change, dueTime > now and dueTime or now + RELEASE_RETRY_MILLIS)
    end
  end
  releaseHeldMessage(cache, targetKey, change, Flag.IN_DOUBT,
    change[ORIGINAL_TRANSACTION] and CREATED_MARK .. change[ORIGINAL_TRANSACTION])
  return targetKey ~= id and newCopyMarker(), true, changesSeries and retainInDoubt(change, now + LATE_OUTCOME_MILLIS, true)
end

-- A slow commit extends all its changes with one entry in `renewals`. A change adopts that deadline when its own passes.
-- Without such an entry, a change with a transaction log awaits a resolver.
local function refreshDeadline(partition, change)
  if change[DEADLINE] <= now and change[TRANSACTION] ~= '' then
    change[DEADLINE] = tonumber(redis.call('ZSCORE', KEY.renewals, change[TRANSACTION])) or change[DEADLINE]
    if change[DEADLINE] > now then
      change[LOG_WAIT_MILLIS] = nil
    else
      awaitLogResolver(partition, change)
    end
  end
end

-- A transaction's change does not time out before an earlier one is resolved, since its effect depends on that result.
local function refreshDeadlines(partition, changes)
  local anyUnresolved = false
  for _, change in ipairs(changes) do
    refreshDeadline(partition, change)
    if isTransactionHold(change) then
      change[DEADLINE] = anyUnresolved and change[DEADLINE] <= now and now + RELEASE_RETRY_MILLIS or change[DEADLINE]
      anyUnresolved = change[DEADLINE] > now
    end
  end
end

-- Marks the one-off runs that the timed-out cancels among `changes` would have cancelled. Returns false if the script has
-- reached its limit; the next call continues.
local function markReplays(cache, id, changes)
  for _, change in ipairs(cache.partition.mayHaveSecondaries and changes or {}) do
    local keys = cancelsOneOffRuns(change) and change[DEADLINE] <= now
      and readOneOffKeys(id, MAX_MARKED_ONE_OFF_RUNS + 1, change[ONE_OFF_CURSOR]) or {}
    if keys[1] then
      flushStateCache(cache)
      loadStates(cache, keys, 1, #keys)
    end
    for _, key in ipairs(keys) do
      cache.markedCount = (cache.markedCount or 0) + 1
      if cache.markedCount > MAX_MARKED_ONE_OFF_RUNS or (cache.markedCount > 1 and cache.bytesRead >= MAX_READ_BYTES) then
        return false
      elseif not isAbsent(cache, key) then
        markTarget(cache, key, change)
      end
      change[ONE_OFF_CURSOR] = key
    end
  end
  return true
end

-- Whether changes[index] schedules a series that its own transaction schedules again. Only the later one is released.
local function isSupersededSeries(changes, index)
  local change = changes[index]
  for i = index + 1, isTransactionHold(change) and change[KIND] == CommandKind.SCHEDULE and #changes or 0 do
    if changes[i][TRANSACTION] == change[TRANSACTION] and changes[i][KIND] == CommandKind.SCHEDULE then
      return findAttribute(change[RECORD], Attribute.RULE) ~= nil
    end
  end
  return false
end

-- Processes up to `maxIds` ids. Returns the number of messages released, and the time at which to call it again.
local function recoverInDoubt(partition, maxIds)
  local firstDeadline = tonumber(redis.call('ZRANGE', KEY.holds, '0', '0', 'WITHSCORES')[2]) or math.huge
  -- A later end of the grace period means that the clock has moved backwards.
  if partition.graceEndTime <= now + MAX_GRACE_MILLIS then
    firstDeadline = math.max(firstDeadline, partition.graceEndTime)
  end
  if firstDeadline > now then
    return 0, firstDeadline
  end
  local cache, releasedCount = newStateCache(partition), 0
  local heldCache = newHeldCache(cache)
  for _, id in ipairs(redis.call('ZRANGE', KEY.holds, '-inf', formatInt(now), 'BYSCORE', 'LIMIT', '0', formatInt(maxIds))) do
    if cache.bytesRead >= MAX_READ_BYTES then
      break
    end
    loadStates(cache, { id }, 1, 1)
    local retainedChanges, isMoveReleased = {}, false
    local changes = getHeldChanges(heldCache, id)
    refreshDeadlines(partition, changes)
    if not markReplays(cache, id, changes) then
      setHeldChanges(heldCache, id, changes)
      break
    end
    removeHeldEffects(heldCache, id)
    for index, change in ipairs(changes) do
      local retainedChange, isReleased, secondChange = change, false, nil
      if isMoveReleased and isMoveHold(change) then
        -- The holds of several moves are duplicates of one message.
        retainedChange = nil
      elseif change[DEADLINE] <= now and isSupersededSeries(changes, index) then
        retainedChange = nil
      elseif change[DEADLINE] <= now then
        retainedChange, isReleased, secondChange = releaseInDoubt(cache, id, change)
        isMoveReleased = isMoveReleased or (isReleased and isMoveHold(change))
      end
      if isReleased then
        markMovedCopy(heldCache, id)
      end
      retainedChanges[#retainedChanges + 1], releasedCount =
        retainedChange or nil, isReleased and releasedCount + 1 or releasedCount
      retainedChanges[#retainedChanges + 1] = secondChange or nil
    end
    setHeldChanges(heldCache, id, retainedChanges)
    addHeldEffects(heldCache, id)
  end
  flushStateCache(cache)
  flushHeldCache(heldCache)
  return releasedCount, now
end
