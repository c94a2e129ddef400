-- A write-back cache of held changes: the prepared, uncommitted writes of transactions. The hash `held` stores them by
-- id, and the sorted set `holds` scores each id by its earliest deadline.
-- Call loadHeldChanges for the ids first, and flushHeldCache last.
--include cache-message-states
--include held-change-fields

local function newHeldCache(stateCache)
  return { stateCache = stateCache, changesById = {}, dirtyChanges = {} }
end

-- Loads ids[firstIndex..lastIndex]. `packedChanges` has their values in `held`, if the caller has already read them.
local function loadHeldChanges(heldCache, ids, firstIndex, lastIndex, packedChanges)
  packedChanges = packedChanges or redis.call('HMGET', KEY.held, unpack(ids, firstIndex, lastIndex))
  for i = 1, #packedChanges do
    if packedChanges[i] then
      heldCache.changesById[ids[firstIndex + i - 1]] = cmsgpack.unpack(packedChanges[i])
      heldCache.stateCache.bytesRead = heldCache.stateCache.bytesRead + #packedChanges[i]
    end
  end
end

local function setHeldChanges(heldCache, id, changes)
  heldCache.changesById[id], heldCache.dirtyChanges[id] = changes, changes
end

-- Runs an HSET of `heldArgs` and a ZADD of `holdsArgs`, and removes all changes of `removedIds`. Each is optional.
-- The removal is last, so that Redis does not delete the keys and create them again.
local function writeHeldChanges(heldArgs, holdsArgs, removedIds)
  if heldArgs then
    redis.call('HSET', KEY.held, unpack(heldArgs))
  end
  if holdsArgs then
    redis.call('ZADD', KEY.holds, unpack(holdsArgs))
  end
  if removedIds then
    redis.call('ZREM', KEY.holds, unpack(removedIds))
    redis.call('HDEL', KEY.held, unpack(removedIds))
  end
end

local function flushHeldCache(heldCache)
  local removedIds, heldArgs, holdsArgs, anyLarge, lastDeadline, lastScore
  for id, changes in pairs(heldCache.dirtyChanges) do
    if changes[1] then
      local deadline = changes[1][DEADLINE]
      for i = 1, #changes do
        local change = changes[i]
        deadline = change[DEADLINE] < deadline and change[DEADLINE] or deadline
        anyLarge = anyLarge or #change[RECORD] + #(change[STACK_TRACE] or '') >= LARGE_RECORD_BYTES
      end
      if deadline ~= lastDeadline then
        lastDeadline, lastScore = deadline, formatInt(deadline)
      end
      heldArgs = appendPair(heldArgs, id, cmsgpack.pack(changes))
      holdsArgs = appendPair(holdsArgs, lastScore, id)
    else
      removedIds = appendValue(removedIds, id)
    end
  end
  writeHeldChanges(heldArgs, holdsArgs, removedIds)
  if anyLarge then
    redis.call('HSET', KEY.meta, 'large-held', '1')
  elseif heldCache.stateCache.partition.hasLargeHeldRecords and redis.call('EXISTS', KEY.holds) == 0 then
    redis.call('HDEL', KEY.meta, 'large-held')
  end
end

-- Loads the state of the in-doubt copy of `id` (a message from a transaction with an unknown outcome, stored under a
-- separate key because `id` is in use), and returns the copy's key.
local function loadCopyState(cache, id)
  flushStateCache(cache)
  loadStates(cache, { getCopyKey(id) }, 1, 1)
  return getCopyKey(id)
end
