-- Pauses or resumes one series (recurring message). It keeps its due time, so its misfire policy applies to the runs that it
-- misses. A running series takes its band in `waiting` when its attempt ends.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            large (sizes of large records), stacks (stack traces), group-order (each group's messages in order),
--            group-turns (next poll time by group), group-reserved (positions of messages that are not waiting yet),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] the id. [7] 'true' to pause, 'false' to resume.
-- Result:    one Outcome byte; empty if the message is not a series.
-- On retry:  returns the saved result.
--include open-partition
--include apply-command
--include save-result
--include allow-writes-at-maxmemory
--include get-original-due-time
local partition, rejection = openPartition()
if rejection then
  return rejection
end
allowWritesAtMaxmemory()
if partition.savedResult then
  return saveResult(partition, partition.savedResult)
end

-- `pauseAttribute` is the new value of Attribute.PAUSED, which `message` already has.
local function storeSeries(cache, id, message, pauseAttribute)
  if cache.states[id] == WAITING then
    local dueTime = getOriginalDueTime(id, (decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, id))))
    if not pauseAttribute and message.attributes[Attribute.GROUP] then
      assignPosition(cache.buffer, message, dueTime, math.max(BLOCKING_TIME + 1, dueTime))
    end
    adjustStackRefcount(cache.buffer, message.attributes[Attribute.STACK_FINGERPRINT], 1)
    putMessage(cache, id, dueTime, encodeRecord(message))
    return Outcome.RESCHEDULED
  end
  updateMessage(cache, id, message)
  if cache.states[id] == RUNNING_REPLACED then
    -- The running occurrence of a rescheduled series can still be retried.
    local runningMessage = decodeRecord(redis.call('HGET', KEY.messages, id))
    runningMessage.attributes[Attribute.PAUSED] = runningMessage.attributes[Attribute.RULE] and pauseAttribute
    putRecord(cache.buffer, id, encodeRecord(runningMessage))
  end
  return Outcome.RUNNING
end

local cache, pauseAttribute = newStateCache(partition), ARGV[7] == 'true' and '' or nil
loadStates(cache, { ARGV[6] }, 1, 1)
local key = resolveKey(cache, ARGV[6])
if isAbsent(cache, key) then
  return saveResult(partition, string.char(Outcome.NOT_FOUND))
end
local message = getMessage(cache, key)
if key ~= ARGV[6] or not message.attributes[Attribute.RULE] then
  return saveResult(partition, '')
elseif message.attributes[Attribute.PAUSED] == pauseAttribute then
  return saveResult(partition, string.char(Outcome.KEPT))
end
requireFormat(partition, Format.NEWEST)
message.attributes[Attribute.PAUSED] = pauseAttribute
local outcome = storeSeries(cache, key, message, pauseAttribute)
flushStateCache(cache)
return saveResult(partition, string.char(outcome))
