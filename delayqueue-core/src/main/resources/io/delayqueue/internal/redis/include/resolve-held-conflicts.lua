-- Applies a command to an id that has earlier held changes (the prepared, uncommitted writes of transactions). The
-- result follows the order in which the changes were held, regardless of which transaction commits first. That relies
-- on those changes blocking the id's message: it has not run when they are released.
-- `scheduledFor` is the requested time if that is in the past (`dueTime` is then `now`), and otherwise nil.
--include apply-command
--include cache-held-changes
--include index-secondary-keys

local function isHeldSchedule(change)
  return change[KIND] ~= CommandKind.CANCEL and change[KIND] ~= CommandKind.RESCHEDULE and change[KIND] ~= IN_DOUBT_COPY
end

local function setHeldDueTime(change, dueTime, scheduledFor)
  change[DUE_TIME], change[SCHEDULED_FOR] = dueTime, scheduledFor
  if findAttribute(change[RECORD], Attribute.GROUP_SEQUENCE) then
    change[RECORD] = encodeRecord(setDueTime(decodeRecord(change[RECORD]), dueTime, scheduledFor))
  end
end

-- Committing an earlier cancel deletes the message of a later schedule, so that is repeated as an ifAbsent in each
-- transaction whose last change is a cancel.
local function repeatAfterCancels(changes, dueTime, record, scheduledFor)
  local lastByTransaction = {}
  for _, change in ipairs(changes) do
    lastByTransaction[change[TRANSACTION]] = change
  end
  for i = 1, #changes do
    local change = changes[i]
    if change[KIND] == CommandKind.CANCEL and lastByTransaction[change[TRANSACTION]] == change then
      changes[#changes + 1] = { change[TRANSACTION], CommandKind.IF_ABSENT, dueTime, change[DEADLINE], record, scheduledFor }
      changes[#changes][LOG_WAIT_MILLIS] = change[LOG_WAIT_MILLIS]
    end
  end
end

-- Whether a held `cancel` still has an effect after a schedule of `record`. A series or a maxWait inherits from the
-- message that it replaces, and no schedule removes one-off runs or forgets a finished series.
local function hasEffectAfterSchedule(partition, id, cancel, record)
  return findAttribute(record, Attribute.RULE) or findAttribute(record, Attribute.MAX_WAIT)
    or (cancelsOneOffRuns(cancel) and (isFinishedSeries(partition, id) or (partition.mayHaveSecondaries and readOneOffKeys(id, 1)[1])))
end

-- Returns the changes that remain held, and the command's Outcome.
local function applyAfterHeldChanges(cache, earlierChanges, kind, id, dueTime, record, scheduledFor)
  local outcome = applyCommand(cache, kind, id, dueTime, record, scheduledFor)
  if not earlierChanges[1] then
    return earlierChanges, outcome
  end
  local retainedChanges, isScheduled = {}, false
  for _, change in ipairs(earlierChanges) do
    local isRetained
    isScheduled = isScheduled or isHeldSchedule(change)
    if kind == CommandKind.RESCHEDULE then
      isRetained = change[KIND] ~= CommandKind.RESCHEDULE
      if isHeldSchedule(change) then
        setHeldDueTime(change, dueTime, scheduledFor)
        outcome = outcome == Outcome.NOT_FOUND and Outcome.RESCHEDULED or outcome
      end
    elseif kind == CommandKind.SCHEDULE or kind == CommandKind.CANCEL then
      isRetained = kind == CommandKind.SCHEDULE and change[KIND] == CommandKind.CANCEL
        and hasEffectAfterSchedule(cache.partition, id, change, record)
      local dropOutcome = change[KIND] == IN_DOUBT_COPY and cancelMessage(cache, loadCopyState(cache, id))
        or isHeldSchedule(change) and Outcome.CANCELLED or Outcome.NOT_FOUND
      if kind == CommandKind.CANCEL and (outcome == Outcome.NOT_FOUND or dropOutcome == Outcome.RUNNING) then
        outcome = dropOutcome
      end
    else
      -- An earlier reschedule must not move the message that an ifAbsent has created.
      isRetained = change[KIND] ~= CommandKind.RESCHEDULE or outcome == Outcome.KEPT or isScheduled
    end
    if change[KIND] == CommandKind.CANCEL and kind ~= CommandKind.RESCHEDULE and outcome ~= Outcome.KEPT then
      change[IS_SUPERSEDED] = true
    end
    retainedChanges[#retainedChanges + 1] = isRetained and change or nil
  end
  if kind ~= CommandKind.RESCHEDULE then
    repeatAfterCancels(retainedChanges, dueTime, record, scheduledFor)
  end
  return retainedChanges, outcome
end
