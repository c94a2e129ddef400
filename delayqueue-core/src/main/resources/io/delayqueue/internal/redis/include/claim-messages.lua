-- Claims due messages under one new lease.
-- Keys include: claims (each lease's messages)
--include read-lease
--include read-ungrouped-entries
--include claim-from-groups
--include refund-permits
--include log-permits

-- Returns the time of the rate limit's next permit. A claim sets `permit-at` at most one interval into the future. A
-- later value comes from a slower, earlier rate limit or from a clock that moved backwards, and is clamped.
local function getNextPermitTime(partition, request)
  local permitTime = tonumber(partition.nextPermitTime) or 0
  if permitTime > preciseNow + request.rateIntervalMillis + 1 then
    permitTime = preciseNow + request.rateIntervalMillis
    redis.call('HSET', KEY.meta, 'permit-at', string.format('%.3f', permitTime))
  end
  local timeAfterBursts = request.otherPermitLog and getPermitTimeAfterBursts(request.otherPermitLog, request.rateIntervalMillis)
  return math.max(permitTime, timeAfterBursts or 0, preciseNow - request.burstToleranceMillis)
end

-- A request for batches replaces selectClaimable with its `selectMessages`, which may skip ungrouped messages.
local function claimUngrouped(partition, request, selection, anyGroupDue)
  local entries, records, usedCapacity, usedPermits, anySkipped =
    (request.selectMessages or selectClaimable)(partition, selection, request.defaultExpiryMillis, readUngroupedEntries, true)
  local previousBlockedCount = selection.blockedCount
  entries, records, usedCapacity, usedPermits =
    acquireIdLocks(partition, request, selection, nil, entries, records, usedCapacity, usedPermits)
  local anyBlocked = selection.blockedCount > previousBlockedCount
  if #records > 0 then
    if anySkipped then
      local ids = {}
      for i = 1, #records do
        ids[i] = entries[2 * i - 1]
      end
      redis.call('ZREM', KEY.waiting, unpack(ids))
    else
      redis.call('ZREMRANGEBYRANK', KEY.waiting, '0', formatInt(#records - 1))
    end
    if anyGroupDue or anyBlocked then
      addRecordBytes(selection, records)
    end
  end
  if #records > 0 or anyBlocked then
    addToSelection(selection, entries, records, usedCapacity, usedPermits)
  end
  if anyBlocked and hasCapacity(selection) and selection.blockedCount < MAX_BLOCKED_PER_CLAIM then
    return claimUngrouped(partition, request, selection, anyGroupDue)
  end
end

-- Stores the lease in the layout of read-lease.lua, unless no selected message has a record. Returns the packed entries.
local function createLease(request, selection, usedPermits)
  local entries, records = selection.entries, selection.records
  local openMask = string.rep('\1', #records)
  for i = 1, #records do
    if not records[i] then
      openMask = openMask:sub(1, i - 1) .. '\0' .. openMask:sub(i + 1)
    end
  end
  entries[#entries + 1] = request.leaseMillis
  local packedEntries = cmsgpack.pack(entries)
  if openMask:find('\1', 1, true) then
    redis.call('HSET', KEY.claims, request.token, packedEntries .. encodeReceipt(request, selection, usedPermits),
      request.token .. OPEN_SUFFIX, openMask)
    if selection.groups and next(selection.groups) then
      local groups, sequences, noSequence = {}, selection.sequences, string.rep('\0', SEQUENCE_BYTES)
      for i = 1, #records do
        groups[i], sequences[i] = selection.groups[i] or '', sequences[i] or noSequence
      end
      redis.call('HSET', KEY.claims, request.token .. GROUPS_SUFFIX, cmsgpack.pack(groups, table.concat(sequences)))
    end
    redis.call('ZADD', KEY.leases, formatInt(now + request.leaseMillis), request.token)
  end
  return packedEntries
end

-- Returns the packed entries of the new lease, their records, and the number of permits used. The consumer alternates
-- `claimGroupsFirst` between claims, so that neither grouped nor ungrouped messages starve.
local function claimMessages(partition, request, permits, anyGroupDue, anyThrottled)
  local selection = newSelection(request, permits)
  local claimGroupsFirst = anyGroupDue and request.groupOptions.claimGroupsFirst
  if claimGroupsFirst then
    claimFromGroups(partition, request, selection, anyThrottled)
  end
  if hasCapacity(selection) then
    claimUngrouped(partition, request, selection, anyGroupDue)
  end
  if anyGroupDue and not claimGroupsFirst and hasCapacity(selection) then
    claimFromGroups(partition, request, selection, anyThrottled)
  end
  local usedPermits = permits - selection.permits
  return createLease(request, selection, usedPermits), selection.records, usedPermits
end

-- For a retried request: extends the lease that its first execution created, and returns that lease's packed entries
-- and records. Returns nothing if the lease does not exist.
local function replayClaim(request)
  local entries, openMask = readLease(request.token)
  if openMask ~= '' then
    local records = {}
    for i = 1, #openMask do
      records[i] = openMask:byte(i) == 1 and redis.call('HGET', KEY.messages, entries[2 * i - 1])
    end
    redis.call('ZADD', KEY.leases, formatInt(now + request.leaseMillis), request.token)
    return cmsgpack.pack(entries), records
  end
end
