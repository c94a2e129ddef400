-- Cancels one batch each of a group's held (uncommitted) and waiting messages.
-- If none remains, it scans one page of leases for the running ones.
-- The scan is in order of expiry, so a lease that is renewed between two calls is after the cursor. A new lease need not
-- be, so a reservation stops claims from the group between two calls. If that has been deleted, the scan restarts.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            large (sizes of large records), stacks (stack traces), leases, claims (each lease's messages),
--            history (results of finished messages),
--            group-order (each group's messages in order), group-turns (next poll time by group),
--            group-running (claim count by group),
--            group-reserved (positions of messages that are not waiting yet),
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] and [7] the cursor's expiry time and key, or both empty. The key is the lease's token, a space and
--            the index of the next claim in that lease. [8] the group.
-- Result:    in the layout of replay-or-purge-dead-letters.lua: the next cursor, or {} at the end;
--            the number cancelled; 0; 0.
-- On retry:  returns the saved result.
--include open-partition
--include apply-command
--include update-held-effects
--include is-move-hold
--include read-lease
--include scan-leases
--include save-array-result
--include record-history
--include is-out-of-memory
local BATCH_SIZE = 100

-- The scan's budget, in Redis commands, and the approximate cost of checking and cancelling one message.
local MAX_SCAN_COST, CANCEL_COST = 500, 5
local partition, rejection = openPartition()
if rejection then
  return rejection
end
local outOfMemory = isOutOfMemory()
if partition.savedResult then
  return replayArrayResult(partition)
end
local group, cache, cancelledCount = ARGV[8], newStateCache(partition), 0
local firstSequence = struct.pack(SEQUENCE_FORMAT, BLOCKING_TIME, 0)
local reservationPrefix = encodeGroupPrefix(group) .. firstSequence .. CANCEL_OWNER_PREFIX
local reservation = redis.call('ZRANGE', KEY.group_reserved, '[' .. reservationPrefix, '(' .. reservationPrefix .. '\255',
  'BYLEX', 'LIMIT', '0', '1')[1]
local cursorExpiry, cursorKey = 0, ' 1'
if reservation and ARGV[7] ~= '' then
  cursorExpiry, cursorKey = tonumber(ARGV[6]) or 0, ARGV[7]
end

-- Returns whether more messages may be waiting.
local function cancelWaitingMessages()
  local members = readGroupMembers(group, BATCH_SIZE)
  for _, member in ipairs(members) do
    if cache.bytesRead > MAX_READ_BYTES then
      return true
    end
    local key = decodeMember(group, member)
    loadStates(cache, { key }, 1, 1)
    cancelledCount = cancelledCount + (cancelMessage(cache, key) == Outcome.CANCELLED and 1 or 0)
    -- Removes the member even if its record is missing; otherwise the next call would read it again.
    removeFromGroup(getGroupBuffer(cache.buffer), group, member:sub(3 + #group, 2 + #group + SEQUENCE_BYTES), key)
  end
  return #members == BATCH_SIZE
end

-- A running message with a pending replacement belongs to the replacement's group.
local function cancelIfInGroup(key)
  loadStates(cache, { key }, 1, 1)
  if not isAbsent(cache, key) and getMessage(cache, key).attributes[Attribute.GROUP] == group then
    cancelMessage(cache, key)
    cancelledCount = cancelledCount + 1
  end
end

-- A held schedule becomes a cancel, since its commit would have replaced the id's message.
local function cancelHeldChanges(heldCache, id)
  local retainedChanges, isScheduled = {}, false
  removeHeldEffects(heldCache, id)
  for _, change in ipairs(heldCache.changesById[id]) do
    local kind, isRetained = change[KIND], true
    if findAttribute(change[RECORD], Attribute.GROUP) == group then
      isScheduled, change[RECORD] = isScheduled or kind ~= CommandKind.RESCHEDULE, ''
      isRetained = isTransactionHold(change) and (kind == CommandKind.SCHEDULE or kind == CommandKind.RESCHEDULE)
      if kind == CommandKind.SCHEDULE then
        change[KIND], change[KEEPS_ONE_OFF_RUNS] = CommandKind.CANCEL, true
      end
    end
    retainedChanges[#retainedChanges + 1] = isRetained and change or nil
  end
  setHeldChanges(heldCache, id, retainedChanges)
  addHeldEffects(heldCache, id)
  cancelledCount = cancelledCount + (isScheduled and 1 - redis.call('HEXISTS', KEY.messages, id) or 0)
end

-- Cancels the held changes, pending replacements and paused series that `group-reserved` lists. Returns whether more may remain.
local function cancelReservedMessages()
  local heldCache, prefix, visitedIds = newHeldCache(cache), encodeGroupPrefix(group), {}
  local members = redis.call('ZRANGE', KEY.group_reserved, '[' .. prefix, '(' .. prefix .. '\255',
    'BYLEX', 'LIMIT', '0', formatInt(BATCH_SIZE))
  for _, member in ipairs(members) do
    local id = decodeMember(group, member)
    if id ~= REPLAY_OWNER and id:sub(1, 1) ~= CANCEL_OWNER_PREFIX and cache.bytesRead <= MAX_READ_BYTES then
      if not visitedIds[id] then
        loadHeldChanges(heldCache, { id }, 1, 1)
        if heldCache.changesById[id] then
          cancelHeldChanges(heldCache, id)
        end
        if redis.call('HEXISTS', KEY.successors, id) == 1 then
          cancelIfInGroup(id)
        end
      end
      if isPausedReservation(group, member, id) then
        cancelIfInGroup(id)
      end
      visitedIds[id] = true
      redis.call('ZREM', KEY.group_reserved, member)
    end
  end
  flushHeldCache(heldCache)
  return #members == BATCH_SIZE or cache.bytesRead > MAX_READ_BYTES
end

-- Returns the next cursor, or {} after the last lease.
local function cancelRunningMessages(anyReplacement)
  local cursorToken, cursorClaimIndex = cursorKey:match('^(.*) ([1-9]%d*)$')
  local firstRank = findLeaseRank(formatInt(cursorExpiry), cursorToken or '')
  -- Each lease costs at least 1, so the budget ends the scan before the end of a full range.
  local leases, cost = readLeaseRange(formatInt(firstRank), formatInt(firstRank + MAX_SCAN_COST)), 0
  for leaseIndex = 1, #leases, 2 do
    local token, expiry = leases[leaseIndex], tonumber(leases[leaseIndex + 1])
    local firstClaimIndex = token == cursorToken and tonumber(cursorClaimIndex) or 1
    if cost >= MAX_SCAN_COST then
      return { expiry, token .. ' ' .. firstClaimIndex }
    end
    local packedGroups = redis.call('HGET', KEY.claims, token .. GROUPS_SUFFIX)
    cost = cost + 1
    if anyReplacement or (packedGroups and packedGroups:find(group, 1, true)) then
      local entries, openMask = readLease(token)
      local groups = packedGroups and cmsgpack.unpack(packedGroups) or {}
      -- Unpacking 16 claims takes about as long as one command.
      cost = cost + math.ceil(#openMask / 16)
      for i = firstClaimIndex, #openMask do
        if cost >= MAX_SCAN_COST or cache.bytesRead > MAX_READ_BYTES then
          return { expiry, token .. ' ' .. i }
        end
        local key, isOpen = entries[2 * i - 1], openMask:byte(i) == 1
        if isOpen and (groups[i] == group or (anyReplacement and redis.call('HEXISTS', KEY.successors, key) == 1)) then
          cancelIfInGroup(key)
          cost = cost + CANCEL_COST
        elseif isOpen and anyReplacement then
          cost = cost + 1
        end
      end
    end
  end
  return {}
end

local nextCursor, anyReplacement = {}, partition.mayHaveMessageOptions and redis.call('EXISTS', KEY.successors) == 1
if cancelReservedMessages() or cancelWaitingMessages() then
  nextCursor = { cursorExpiry, cursorKey }
elseif anyReplacement or redis.call('HEXISTS', KEY.group_running, group) == 1 then
  nextCursor = cancelRunningMessages(anyReplacement)
end
if reservation then
  redis.call('ZREM', KEY.group_reserved, reservation)
  getGroupBuffer(cache.buffer).dirtyGroups[group] = true
end
if #nextCursor > 0 then
  addReservation(group, firstSequence, CANCEL_OWNER_PREFIX .. formatInt(now + STEP_TIMEOUT_MILLIS))
end
flushStateCache(cache)
if #cache.cancelledKeys > 0 then
  recordHistory(RunResult.CANCELLED, cache.cancelledKeys, outOfMemory)
end
return saveArrayResult(partition, { nextCursor, cancelledCount, 0, 0 })
