-- Applies the release (commit) or discard (rollback) of a transaction whose held changes have already timed out.
--include apply-command
--include cache-held-changes
--include get-original-due-time

-- A late outcome reads at most this many one-off runs of an id. Any others stay in doubt.
local MAX_RESOLVED_ONE_OFF_RUNS = 100

-- Removes the marks of `transaction` from the message of `key`, and cancels that if the outcome deletes it. Returns true
-- instead if the outcome is a committed cancel. `hasRestoredChange` is set if a held change will replace the message.
local function resolveMarks(cache, key, transaction, isCommit, hasRestoredChange)
  if isAbsent(cache, key) then
    return false
  end
  local message = getMessage(cache, key)
  local isCreated = removeMark(message, CREATED_MARK .. transaction)
  local isCancelled = removeMark(message, CANCELLED_MARK .. transaction)
  local isReplaced = removeMark(message, REPLACED_MARK .. transaction)
  if isCommit and isCancelled then
    return true
  elseif (isCommit and isReplaced and not hasRestoredChange) or (isCreated and not isCommit) then
    cancelMessage(cache, key)
  elseif isCreated or isCancelled or isReplaced then
    updateMessage(cache, key, message)
  end
  return false
end

local function resolveReplayMarks(cache, id, transaction, isCommit)
  local keys = readOneOffKeys(id, MAX_RESOLVED_ONE_OFF_RUNS)
  if keys[1] then
    flushStateCache(cache)
    loadStates(cache, keys, 1, #keys)
  end
  for _, key in ipairs(keys) do
    if cache.bytesRead < MAX_READ_BYTES and resolveMarks(cache, key, transaction, isCommit, false) then
      cancelMessage(cache, key)
    end
  end
end

-- Removes the waiting in-doubt copy of `id`, and returns a held change that schedules it under `id` itself.
local function convertCopyToChange(cache, id, transaction)
  local key = getCopyKey(id)
  local message, dueTime = getMessage(cache, key), getOriginalDueTime(key, (decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, key))))
  local newMessage, scheduledFor = copyWithoutAttempts(message), getScheduledFor(message, dueTime)
  copyPosition(newMessage, message)
  cancelMessage(cache, key)
  table.remove(cache.cancelledKeys)
  return { transaction, CommandKind.SCHEDULE, dueTime, now, encodeRecord(newMessage), scheduledFor ~= dueTime and scheduledFor or nil }
end

-- Holds the timed-out changes of `transaction` for `id` again, so that the caller can release or discard them as usual.
-- For a message that they have already enqueued, it applies the outcome itself.
local function restoreTimedOutChanges(heldCache, id, transaction, isCommit)
  local cache, changes = heldCache.stateCache, heldCache.changesById[id] or {}
  for _, change in ipairs(changes) do
    if change[TRANSACTION] == transaction then
      return
    end
  end
  local hasRestoredChange, hasCopy = false, false
  for _, change in ipairs(changes) do
    if change[ORIGINAL_TRANSACTION] == transaction then
      change[TRANSACTION], change[KIND], hasRestoredChange = transaction, change[ORIGINAL_KIND], true
      change[ORIGINAL_TRANSACTION], change[ORIGINAL_KIND] = nil, nil
    end
    hasCopy = hasCopy or change[KIND] == IN_DOUBT_COPY
  end
  if cache.partition.mayHaveSecondaries then
    resolveReplayMarks(cache, id, transaction, isCommit)
  end
  local isOwnCopy = hasCopy and cache.states[loadCopyState(cache, id)] == WAITING
    and findMark(getMessage(cache, getCopyKey(id)), CREATED_MARK .. transaction)
  if hasCopy then
    resolveMarks(cache, getCopyKey(id), transaction, isCommit, false)
  end
  local isCancelled = resolveMarks(cache, resolveKey(cache, id), transaction, isCommit, hasRestoredChange)
  if isOwnCopy and isCommit and (isCancelled or isAbsent(cache, id)) then
    table.insert(changes, 1, convertCopyToChange(cache, id, transaction))
  end
  if isCancelled then
    table.insert(changes, 1, { transaction, CommandKind.CANCEL, now, now, '' })
  end
  if changes[1] then
    setHeldChanges(heldCache, id, changes)
  end
end
