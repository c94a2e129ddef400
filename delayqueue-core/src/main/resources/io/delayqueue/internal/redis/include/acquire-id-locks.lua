-- Keeps a claim from taking a message while another attempt of its id is claimed; see release-id-locks.lua. It
-- also blocks the targets of held changes; see find-held-targets.lua.
--include release-id-locks
--include block-messages
--include select-claimable
--include find-held-targets

-- A claim selects no further ungrouped message once it has blocked this many, which bounds its duration.
local MAX_BLOCKED_PER_CLAIM = 100

-- Returns a function that locks the id for `key`, or returns false if another attempt has it. That function must be
-- called for every later message of `selection`.
local function newIdLocker(partition, selection)
  -- Claimed messages of groups stay in `waiting` until the end of the script, so `lockedIds` has all those selected.
  local lockedIds = {}
  for i = 1, #selection.records do
    local key = selection.entries[2 * i - 1]
    lockedIds[key] = selection.records[i]
  end
  local function isRunning(key)
    return not redis.call('ZSCORE', KEY.waiting, key) and redis.call('HEXISTS', KEY.messages, key) == 1
  end
  return function(id, key)
    if key ~= id then
      addSecondaryKey(partition, key)
    end
    if lockedIds[id] then
      return false
    end
    local owner = redis.call('HGET', KEY.meta, ID_LOCK_PREFIX .. id)
    if (owner and owner ~= id and isRunning(owner))
      or (key ~= id and (isRunning(id) or (owner == id and isDueAndUngrouped(id)))) then
      return false
    elseif key ~= id then
      redis.call('HSET', KEY.meta, ID_LOCK_PREFIX .. id, key)
    elseif owner then
      redis.call('HDEL', KEY.meta, ID_LOCK_PREFIX .. id)
    end
    lockedIds[id] = true
    return true
  end
end

-- Takes and returns the results of selectClaimable, less the messages whose id is locked or has a held change. It
-- blocks those, and adds their number to `selection.blockedCount`. Within a `group` (nil for none) the first of them
-- ends the selection.
local function acquireIdLocks(partition, request, selection, group, entries, records, usedCapacity, usedPermits)
  local heldTargets
  if #records > 0 and mayHaveHeldChanges(partition) then
    local kindsByKey, heldBytes = findHeldTargets(entries, 1, 2 * #records, 2, false)
    heldTargets, selection.recordBytes = next(kindsByKey) and kindsByKey, selection.recordBytes + heldBytes
  end
  -- The search finds a secondary message that is not indexed yet, such as a new in-doubt copy.
  if #records == 0 or not (heldTargets
    or partition.mayHaveSecondaries or selection.tryLockId or table.concat(entries):find('\255', 1, true)) then
    return entries, records, usedCapacity, usedPermits
  end
  selection.tryLockId = selection.tryLockId or newIdLocker(partition, selection)
  local lockedEntries, lockedRecords = {}, {}
  for i = 1, #records do
    local key, dueTime = entries[2 * i - 1], entries[2 * i]
    local id = key:match('^[^\255]*')
    if not records[i]
      or (not (heldTargets and heldTargets[key]) and (isDeadLetterCallback(key) or selection.tryLockId(id, key))) then
      local index = #lockedRecords + 1
      lockedEntries[2 * index - 1], lockedEntries[2 * index], lockedRecords[index] = key, dueTime, records[i]
    else
      local sequence = group and not request.groupOptions.isStrict and findAttribute(records[i], Attribute.GROUP_SEQUENCE)
      if not partition.mayHaveSecondaries then
        setSecondaryState(partition, SECONDARIES_INDEXED)
      end
      blockMessage(id, key, tonumber(dueTime), group, sequence and not isBlocking(sequence) and sequence)
      selection.blockedCount, selection.recordBytes = selection.blockedCount + 1, selection.recordBytes + #records[i]
      if group then
        break
      end
    end
  end
  local _, lockedCapacity, lockedPermits =
    countWithinBudget(lockedEntries, lockedRecords, math.huge, math.huge, request.defaultExpiryMillis)
  -- A used capacity of math.huge ends the claim.
  return lockedEntries, lockedRecords, usedCapacity == math.huge and usedCapacity or lockedCapacity, lockedPermits
end
