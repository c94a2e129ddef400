-- Ends the holds of hold-moved-messages.lua. It releases a message that has been removed from the source queue, and
-- discards any other. A hold is gone if it timed out, or if a later call has replaced or cancelled the message here.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            large (sizes of large records), stacks (stack traces), group-order (each group's messages in order),
--            group-turns (next poll time by group), group-reserved (positions of messages that are not waiting yet),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] the move's id. From [7], for each message: its key, and 'release' or 'discard'.
-- Result:    an empty string.
-- On retry:  idempotent.
--include open-partition
--include release-held-message
--include is-move-hold
--include save-result
--include allow-writes-at-maxmemory
local partition, rejection = openPartition()
if rejection then
  return rejection
end
allowWritesAtMaxmemory()
local transaction, cache = MOVE_TRANSACTION_PREFIX .. ARGV[6], newStateCache(partition)
local heldCache = newHeldCache(cache)

local function completeHold(key, isRelease)
  local changes, ownHold, retainedChanges = getHeldChanges(heldCache, key), nil, {}
  for _, change in ipairs(changes) do
    ownHold = change[TRANSACTION] == transaction and change or ownHold
  end
  loadStates(cache, { key }, 1, 1)
  -- Without `ownHold`, the other holds may be of a later message. If another in-doubt copy has taken `key`, the hold is
  -- left to the recovery, which waits until `key` is free.
  if not ownHold or (isRelease and cache.states[key] and key:find('\255', 1, true)) then
    return
  end
  for _, change in ipairs(changes) do
    -- A release also ends the holds of other moves, which are duplicates of the same message.
    if change == ownHold or (isRelease and isMoveHold(change)) then
      releasePosition(cache.buffer, key, decodeRecord(change[RECORD]))
    else
      retainedChanges[#retainedChanges + 1] = change
    end
  end
  setHeldChanges(heldCache, key, retainedChanges)
  if isRelease then
    releaseHeldMessage(cache, key, ownHold, 0)
    markMovedCopy(heldCache, key)
  end
end

for i = 7, #ARGV, 2 do
  completeHold(ARGV[i], ARGV[i + 1] == 'release')
end
flushStateCache(cache)
flushHeldCache(heldCache)
return saveResult(partition, '')
