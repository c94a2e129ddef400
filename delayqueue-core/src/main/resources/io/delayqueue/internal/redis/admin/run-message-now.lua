-- Makes a waiting message due now. Unlike a reschedule, it does not repeat a running message, and an overdue message
-- keeps its earlier due time. No message moves back in its group, and a retry keeps its scheduled time.
-- A series (recurring message) gets an extra run instead, unless it is waiting for a retry and is not paused.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            large (sizes of large records), stacks (stack traces), group-order (each group's messages in order),
--            group-turns (next poll time by group),
--            group-reserved (positions of messages that are not waiting yet),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet),
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes)
-- Arguments: [6] the id, which may be qualified.
-- Result:    one Outcome byte.
-- On retry:  returns the saved result.
--include open-partition
--include resolve-held-conflicts
--include update-held-effects
--include is-move-hold
--include save-result
--include allow-writes-at-maxmemory
--include get-original-due-time
local partition, rejection = openPartition()
if rejection then
  return rejection
end
allowWritesAtMaxmemory()

-- The key has the time, so that it stays unique after a move to another partition.
local function addExtraRun(cache, id, series)
  local serial, extraRun = redis.call('HINCRBY', KEY.meta, 'extra-runs', '1'), copyForRedelivery(series)
  extraRun.attributes[Attribute.PAUSED] = nil
  requireFormat(partition, Format.NEWEST)
  putMessage(cache, id .. string.format('\255run-%013.0f-%012.0f', now, serial), now, encodeRecord(extraRun))
  flushStateCache(cache)
  return Outcome.CREATED
end

-- `dueTime` is nil unless `series` is waiting. A postponement counts no attempt, but changes only the due time.
local function awaitsRetry(series, dueTime)
  return dueTime and not series.attributes[Attribute.PAUSED]
    and (series.attempts > 0 or (dueTime > now and getScheduledFor(series, dueTime) < dueTime))
end

local function runMessageNow(cache, id)
  loadStates(cache, { id }, 1, 1)
  id = resolveKey(cache, id)
  local message = not isAbsent(cache, id) and getMessage(cache, id)
  local dueTime = cache.states[id] == WAITING
    and getOriginalDueTime(id, (decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, id)))) or nil
  if message and message.attributes[Attribute.RULE] and not id:find('\255', 1, true) and not awaitsRetry(message, dueTime) then
    return addExtraRun(cache, id, message)
  elseif dueTime then
    if dueTime > now then
      local scheduledFor = getScheduledFor(message, dueTime)
      rescheduleMessage(cache, id, now, scheduledFor < now and scheduledFor or nil, true)
    end
    flushStateCache(cache)
    return Outcome.RESCHEDULED
  elseif cache.states[id] == RUNNING_REPLACED then
    rescheduleMessage(cache, id, now, nil, true)
    flushStateCache(cache)
  end
  return cache.states[id] and Outcome.RUNNING or Outcome.NOT_FOUND
end

-- The release of an earlier held change must not restore a later due time. A held series is left unchanged, since
-- that would use up its next occurrence. Returns whether a schedule is now due.
local function runHeldChangesNow(heldCache, id)
  local isScheduled = false
  loadHeldChanges(heldCache, { id }, 1, 1)
  local changes = heldCache.changesById[id]
  if changes then
    removeHeldEffects(heldCache, id)
    for _, change in ipairs(changes) do
      local isTarget = isTransactionHold(change) and not findAttribute(change[RECORD], Attribute.RULE)
      if isTarget and change[KIND] ~= CommandKind.CANCEL and change[DUE_TIME] > now then
        setHeldDueTime(change, now)
      end
      isScheduled = isScheduled or (isTarget and isHeldSchedule(change))
    end
    setHeldChanges(heldCache, id, changes)
    addHeldEffects(heldCache, id)
    flushStateCache(heldCache.stateCache)
    flushHeldCache(heldCache)
  end
  return isScheduled
end

if partition.savedResult then
  return saveResult(partition, partition.savedResult)
end
local cache = newStateCache(partition)
local outcome = runMessageNow(cache, ARGV[6])
local isScheduled = runHeldChangesNow(newHeldCache(cache), ARGV[6])
return saveResult(partition, string.char(isScheduled and outcome == Outcome.NOT_FOUND and Outcome.RESCHEDULED or outcome))
