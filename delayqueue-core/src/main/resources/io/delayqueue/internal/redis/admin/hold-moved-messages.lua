-- Holds the messages of a move in the target queue, each with its whole record and a reserved position in its group.
-- complete-move.lua releases or discards them. After the timeout they are released in doubt, as a transaction's are.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            large (sizes of large records), stacks (stack traces), group-order (each group's messages in order),
--            group-turns (next poll time by group), group-reserved (positions of messages that are not waiting yet)
-- Arguments: [6] the move's id. [7] the timeout in ms. From [8]: each message's key, due time, record and stack
--            trace (empty if it has none), in the order of each group.
-- Result:    one byte per message: 1 if it is now held or was already waiting here, and 0 if its id, or that of an
--            earlier message of its group, is in use by a different message. Empty at maxmemory.
-- On retry:  returns the saved result.
--include open-partition
--include cache-held-changes
--include require-format
--include get-required-format
--include is-move-hold
--include save-result
--include is-out-of-memory
local partition, rejection = openPartition()
if rejection then
  return rejection
end
if isOutOfMemory() or partition.savedResult then
  return saveResult(partition, partition.savedResult or '')
end
local transaction, deadline = MOVE_TRANSACTION_PREFIX .. ARGV[6], now + tonumber(ARGV[7])
local cache = newStateCache(partition)
local heldCache = newHeldCache(cache)

local function hasSameContent(left, right)
  return encodeRecord(copyWithoutAttempts(left)) == encodeRecord(copyWithoutAttempts(right))
end

-- The message is already waiting or held here if an earlier move of it failed. Such a hold stays beside the new one,
-- since that move may be concurrent. Returns whether the message is now waiting or held.
local function holdMessage(key, dueTime, message, stackTrace)
  loadStates(cache, { key }, 1, 1)
  if cache.states[key] then
    return decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, key) or -1) == dueTime
      and hasSameContent(getMessage(cache, key), message)
  end
  loadHeldChanges(heldCache, { key }, 1, 1)
  local changes, attributes = heldCache.changesById[key] or {}, message.attributes
  for _, change in ipairs(changes) do
    if change[KIND] ~= IN_DOUBT_COPY
      and not (isMoveHold(change) and change[DUE_TIME] == dueTime and hasSameContent(decodeRecord(change[RECORD]), message)) then
      return false
    end
  end
  for tag in pairs(attributes) do
    if tag >= Attribute.FIRST_OPTION then
      requireFormat(partition, getRequiredFormat(attributes))
    end
  end
  if attributes[Attribute.PAUSED] or key:find('\255run-', 1, true) then
    requireFormat(partition, Format.NEWEST)
  end
  if attributes[Attribute.GROUP_SEQUENCE] then
    -- A serial is unique only within its partition. New ones keep the order, since the arguments are in that order.
    attributes[Attribute.GROUP_SEQUENCE] =
      newSequence(getGroupBuffer(cache.buffer), (struct.unpack(SEQUENCE_FORMAT, attributes[Attribute.GROUP_SEQUENCE])))
  end
  reservePosition(cache.buffer, key, message, dueTime)
  local scheduledFor, fingerprint = getScheduledFor(message, dueTime), attributes[Attribute.STACK_FINGERPRINT]
  attributes[Attribute.STACK_FINGERPRINT] = nil
  local hold = {
    transaction, CommandKind.SCHEDULE, dueTime, deadline, encodeRecord(message), scheduledFor ~= dueTime and scheduledFor or nil,
  }
  if stackTrace ~= '' then
    hold[FINGERPRINT], hold[STACK_TRACE] = fingerprint, stackTrace
  end
  changes[#changes + 1] = hold
  setHeldChanges(heldCache, key, changes)
  return true
end

local results, rejectedGroups = {}, {}
for i = 8, #ARGV, 4 do
  local message = decodeRecord(ARGV[i + 2])
  local group = message.attributes[Attribute.GROUP]
  local isAccepted = not rejectedGroups[group] and holdMessage(ARGV[i], tonumber(ARGV[i + 1]), message, ARGV[i + 3])
  if group and not isAccepted then
    rejectedGroups[group] = true
  end
  results[#results + 1] = isAccepted and 1 or 0
end
flushStateCache(cache)
flushHeldCache(heldCache)
return saveResult(partition, string.char(unpack(results)))
