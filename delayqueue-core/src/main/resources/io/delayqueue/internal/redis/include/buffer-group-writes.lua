-- Buffers writes to `group-order` and `group-turns`. `group-turns` maps a group to its poll time: when a claim should
-- next read it. A poll time may be early, since the claim checks the group's limits, but never late. A group with a due
-- message gets the current time, so that groups are served round-robin.
-- Keys include: group-order (each group's messages in order), group-windows (see size-group-claims.lua)
--include read-group-order
--include append-values
--include limits
--include publish-wakeup

-- `members` maps a member of `group-order` to true (add) or false (remove). `dueTimes` has the earliest due time added
-- to each group. `dirtyGroups` is the set of groups whose poll time must be recomputed from their first message.
local function newGroupBuffer()
  return { members = {}, dueTimes = {}, dirtyGroups = {}, serial = nil, isSerialDirty = false }
end

local function setMembership(groupBuffer, group, sequence, id, isMember)
  groupBuffer.members[encodeGroupPrefix(group) .. sequence .. id] = isMember
  if isBlocking(sequence) then
    groupBuffer.members[encodeGroupPrefix('') .. sequence .. id] = isMember
  end
end

local function addToGroup(groupBuffer, group, sequence, id, dueTime)
  setMembership(groupBuffer, group, sequence, id, true)
  if not groupBuffer.dueTimes[group] or dueTime < groupBuffer.dueTimes[group] then
    groupBuffer.dueTimes[group] = dueTime
  end
end

local function removeFromGroup(groupBuffer, group, sequence, id)
  setMembership(groupBuffer, group, sequence, id, false)
  groupBuffer.dirtyGroups[group] = true
end

-- Returns a sequence that sorts after all existing ones with the same `time`.
local function newSequence(groupBuffer, time)
  groupBuffer.isSerialDirty = groupBuffer.serial ~= nil
  groupBuffer.serial = groupBuffer.serial and groupBuffer.serial + 1 or redis.call('HINCRBY', KEY.meta, 'serial', '1')
  return struct.pack(SEQUENCE_FORMAT, time, groupBuffer.serial)
end

-- Returns the due time of the group's first message, or nil if the group is empty.
local function readGroupDueTime(group)
  local firstMember = readGroupMembers(group, 1)[1]
  if firstMember then
    local id, sequenceTime = decodeMember(group, firstMember)
    return sequenceTime == BLOCKING_TIME and decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, id) or now) or sequenceTime
  end
end

local function flushMembers(groupBuffer)
  local addArgs, removedMembers
  for member, isMember in pairs(groupBuffer.members) do
    if isMember then
      addArgs = appendPair(addArgs, '0', member)
    else
      removedMembers = appendValue(removedMembers, member)
    end
  end
  if addArgs then
    redis.call('ZADD', KEY.group_order, unpack(addArgs))
  end
  if removedMembers then
    redis.call('ZREM', KEY.group_order, unpack(removedMembers))
  end
  if groupBuffer.isSerialDirty then
    redis.call('HSET', KEY.meta, 'serial', formatInt(groupBuffer.serial))
  end
end

-- Reads due times from `waiting`, so call it after that has been written.
local function flushGroupBuffer(groupBuffer)
  flushMembers(groupBuffer)
  local lowerOnlyArgs, overwriteArgs, emptyGroups
  for group in pairs(groupBuffer.dirtyGroups) do
    local dueTime = readGroupDueTime(group)
    groupBuffer.dueTimes[group] = dueTime
    if not dueTime then
      emptyGroups = appendValue(emptyGroups, group)
    elseif dueTime > now then
      overwriteArgs = appendPair(overwriteArgs, formatInt(dueTime), group)
    end
  end
  local earliestDueTime, nowScore, lastDueTime, lastScore = math.huge, nil, nil, nil
  for group, dueTime in pairs(groupBuffer.dueTimes) do
    earliestDueTime = dueTime < earliestDueTime and dueTime or earliestDueTime
    if dueTime <= now then
      nowScore = nowScore or string.format('%.3f', preciseNow)
      lowerOnlyArgs = appendPair(lowerOnlyArgs, nowScore, group)
    elseif not groupBuffer.dirtyGroups[group] then
      lastDueTime, lastScore = dueTime, dueTime == lastDueTime and lastScore or formatInt(dueTime)
      lowerOnlyArgs = appendPair(lowerOnlyArgs, lastScore, group)
    end
  end
  if earliestDueTime < now + WAKEUP_HORIZON_MILLIS then
    local firstPollTime = redis.call('ZRANGE', KEY.group_turns, '0', '0', 'WITHSCORES')[2]
    publishWakeupIfNeeded(not firstPollTime or math.max(earliestDueTime, preciseNow) < tonumber(firstPollTime), earliestDueTime, true)
  end
  if overwriteArgs then
    redis.call('ZADD', KEY.group_turns, unpack(overwriteArgs))
  end
  if lowerOnlyArgs then
    redis.call('ZADD', KEY.group_turns, 'LT', unpack(lowerOnlyArgs))
  end
  if emptyGroups then
    redis.call('ZREM', KEY.group_turns, unpack(emptyGroups))
    redis.call('ZREM', KEY.group_windows, unpack(emptyGroups))
  end
end
