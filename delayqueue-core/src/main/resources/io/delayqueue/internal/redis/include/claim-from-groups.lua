-- Claims from the groups whose poll time in `group-turns` has passed. A group that has used a permit of its rate limit
-- is throttled: it is listed in `group-resting`. The score is the time of that permit, not of the next one, so that a
-- changed rate limit applies immediately.
-- Keys include: group-running (claim count by group)
--include select-claimable
--include buffer-group-writes
--include size-group-claims
--include unblock-groups
--include reserve-group-positions
--include acquire-id-locks

-- Each group costs several commands, so this bounds how long one claim blocks Redis.
local MAX_GROUPS_PER_CLAIM = 100

-- Returns the earliest time at which a group must be polled (math.huge for none), and whether any group is throttled.
local function getNextGroupPollTime(options)
  local pollTime = redis.call('ZRANGE', KEY.group_turns, '0', '0', 'WITHSCORES')[2]
  local lastPermitTime = redis.call('ZRANGE', KEY.group_resting, '0', '0', 'WITHSCORES')[2]
  -- A permit time in the future means that Redis's clock has moved backwards; that throttle ends now.
  local unthrottleTime = lastPermitTime
    and (tonumber(lastPermitTime) > preciseNow + 1 and preciseNow or lastPermitTime + options.rateIntervalMillis)
  return math.min(tonumber(pollTime) or math.huge, unthrottleTime or math.huge), lastPermitTime ~= nil
end

-- Moves groups whose rate interval has elapsed back to `group-turns`. Returns the next permit time by group.
local function unthrottleGroups(options)
  local limit, permitTimes, groups, pollTimeArgs = formatInt(Limit.MAX_CLAIMS_PER_LEASE), {}, {}, {}
  local entries = redis.call('ZRANGE', KEY.group_resting, '-inf',
    string.format('%.3f', preciseNow - options.rateIntervalMillis), 'BYSCORE', 'LIMIT', '0', limit, 'WITHSCORES')
  if #entries == 0 then
    entries = redis.call('ZRANGE', KEY.group_resting, formatInt(preciseNow + 2), '+inf',
      'BYSCORE', 'LIMIT', '0', limit, 'WITHSCORES')
  end
  for i = 1, #entries, 2 do
    local group, pollTime = entries[i], math.min(entries[i + 1] + options.rateIntervalMillis, preciseNow)
    groups[#groups + 1], permitTimes[group] = group, math.max(pollTime, preciseNow - options.burstToleranceMillis)
    appendPair(pollTimeArgs, string.format('%.3f', pollTime), group)
  end
  if #groups > 0 then
    redis.call('ZADD', KEY.group_turns, 'LT', unpack(pollTimeArgs))
    redis.call('ZREM', KEY.group_resting, unpack(groups))
  end
  return permitTimes
end

-- Returns the results of selectClaimable for one group, followed by the members of `group-order` that it read, and the
-- due time of the group's first message if that is in the future although its sequence is not. If that message
-- is behind a reservation, the last result is when to check again.
local function selectFromGroup(partition, group, budget, request)
  -- A message is never due before the time of its sequence, so later members are not read.
  local endMember = encodeGroupPrefix(group) .. struct.pack(SEQUENCE_FORMAT, now + 1, 0)
  local reservation = findFirstReservation(group)
  local isReserved = reservation and select(2, decodeMember(group, reservation)) <= now
    and (request.groupOptions.isStrict or decodeMember(group, reservation):sub(1, 1) == CANCEL_OWNER_PREFIX)
  endMember = isReserved and reservation or endMember
  local members, headDueTime, reachedBlockingMessage = {}, nil, false
  local function readDueEntries(limit, offset)
    local ids, dueEntries, isPastBlockingMessage = {}, {}, offset > 0 and reachedBlockingMessage
    for i, member in ipairs(isPastBlockingMessage and {} or readGroupMembers(group, limit, endMember, offset)) do
      local id, sequenceTime = decodeMember(group, member)
      ids[i], members[offset + i] = id, member
      -- A message that has failed or been postponed is likely to be so again, so nothing is prefetched behind it.
      reachedBlockingMessage = sequenceTime == BLOCKING_TIME and request.groupOptions.isStrict
      if reachedBlockingMessage then
        break
      end
    end
    local previousScore, dueTimeText
    for i, score in ipairs(#ids > 0 and redis.call('ZMSCORE', KEY.waiting, unpack(ids)) or ids) do
      if score ~= previousScore then
        local dueTime = decodeWaitingScore(score or now)
        if dueTime > now then
          headDueTime = offset + i == 1 and dueTime
          break
        end
        previousScore, dueTimeText = score, formatInt(dueTime)
      end
      dueEntries[2 * i - 1], dueEntries[2 * i] = ids[i], dueTimeText
    end
    return dueEntries
  end
  local entries, records, usedCapacity, usedPermits =
    (request.selectMessages or selectClaimable)(partition, budget, request.defaultExpiryMillis, readDueEntries)
  return entries, records, usedCapacity, usedPermits, members,
    isReserved and not members[1] and now + RESERVATION_RECHECK_MILLIS or headDueTime
end

-- Adds due messages of groups to `selection`. Stores each one's group and sequence under the same index of
-- `selection.groups` and `selection.sequences`, and each throttled group's score in `selection.groupPermitTimes`.
local function claimFromGroups(partition, request, selection, anyThrottled)
  local options = request.groupOptions
  local permitTimes = anyThrottled and unthrottleGroups(options) or {}
  -- Reads 16 extra groups, because a poll time may be early and yield no message.
  local groups = redis.call('ZRANGE', KEY.group_turns, '-inf', string.format('%.3f', preciseNow), 'BYSCORE', 'LIMIT', '0',
    formatInt(math.min(selection.capacity + 16, selection.permits + 16, MAX_GROUPS_PER_CLAIM)))
  if #groups == 0 then
    return
  end
  local runningCounts = redis.call('HMGET', KEY.group_running, unpack(groups))
  local storedWindows = redis.call('ZMSCORE', KEY.group_windows, unpack(groups))
  local throttleScores = anyThrottled and redis.call('ZMSCORE', KEY.group_resting, unpack(groups)) or {}
  local groupBuffer, polledGroups, claimedIds, runningCountArgs, throttleArgs = newGroupBuffer(), {}, {}, {}, {}
  local equalShare, stalledGroups, stalledPositions = math.ceil(selection.capacity / #groups), {}, {}
  selection.groups, selection.sequences, selection.groupPermitTimes = {}, {}, {}
  for i, group in ipairs(groups) do
    if not hasCapacity(selection) or selection.permits < 1 then
      break
    end
    local runningCount = tonumber(runningCounts[i]) or 0
    polledGroups[i] = group
    if runningCount < options.concurrency and not throttleScores[i] then
      local permitTime = permitTimes[group] or preciseNow
      local groupLimit = options.concurrency == 1 and getClaimWindow(options, group, storedWindows[i]) or equalShare
      local budget = {
        capacity = math.min(selection.capacity, groupLimit,
          options.concurrency == 1 and groupLimit or options.concurrency - runningCount),
        permits = math.min(selection.permits, options.rateIntervalMillis > 0
          and math.floor((preciseNow - permitTime) / options.rateIntervalMillis) + 1 or groupLimit),
        leaseSlots = selection.leaseSlots,
      }
      local entries, records, usedCapacity, usedPermits, members, headDueTime =
        selectFromGroup(partition, group, budget, request)
      local claimedCount, selectedCount = #claimedIds, #selection.records
      entries, records, usedCapacity, usedPermits =
        acquireIdLocks(partition, request, selection, group, entries, records, usedCapacity, usedPermits)
      for k = 1, #records do
        local id, sequence = entries[2 * k - 1], members[k]:sub(3 + #group, 2 + #group + SEQUENCE_BYTES)
        claimedIds[claimedCount + k] = id
        selection.groups[selectedCount + k], selection.sequences[selectedCount + k] = group, sequence
        setMembership(groupBuffer, group, sequence, id, false)
        runningCount = records[k] and runningCount + 1 or runningCount
      end
      addToSelection(selection, entries, records, usedCapacity, usedPermits)
      addRecordBytes(selection, records)
      if runningCount > 0 then
        appendPair(runningCountArgs, group, formatInt(runningCount))
      end
      if options.rateIntervalMillis > 0 and usedPermits > 0 then
        selection.groupPermitTimes[group] = permitTime + (usedPermits - 1) * options.rateIntervalMillis
        appendPair(throttleArgs, string.format('%.3f', selection.groupPermitTimes[group]), group)
      elseif headDueTime then
        groupBuffer.dueTimes[group] = headDueTime
        if not options.isStrict and members[1] then
          stalledGroups[#stalledGroups + 1], stalledPositions[#stalledPositions + 1] = group, members[1]:sub(3 + #group)
        end
      elseif runningCount < options.concurrency then
        groupBuffer.dirtyGroups[group] = true
      end
    end
  end
  if #runningCountArgs > 0 then
    redis.call('HSET', KEY.group_running, unpack(runningCountArgs))
  end
  if #throttleArgs > 0 then
    redis.call('ZADD', KEY.group_resting, unpack(throttleArgs))
  end
  if #claimedIds > 0 then
    redis.call('ZREM', KEY.waiting, unpack(claimedIds))
  end
  -- The flush gives dirty groups a new poll time. A group at its concurrency or rate limit gets one only when a claim
  -- ends or it is unthrottled.
  if #polledGroups > 0 then
    redis.call('ZREM', KEY.group_turns, unpack(polledGroups))
  end
  flushGroupBuffer(groupBuffer)
  resetClaimWindows(options, polledGroups, storedWindows)
  if #stalledPositions > 0 then
    -- A group whose message exceeds the read budget is polled again immediately.
    local retryBuffer = newGroupBuffer()
    for i = resequenceAtDueTimes(partition, stalledPositions) + 1, #stalledPositions do
      retryBuffer.dueTimes[stalledGroups[i]] = now
    end
    flushGroupBuffer(retryBuffer)
  end
end
