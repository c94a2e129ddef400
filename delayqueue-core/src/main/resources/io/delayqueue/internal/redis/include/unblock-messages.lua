-- Restores the due times of blocked messages; see read-blocked.lua. That is safe even if the cause has not ended,
-- since the next claim then blocks the message again. These writes are not buffered.
-- Keys include: group-order (each group's messages in order), group-turns (next poll time by group)
--include read-blocked
--include read-group-order
--include publish-wakeup
local MAX_UNBLOCKED_MESSAGES = 100

-- Without strict order a group does not wait for a blocked message, so its member of `group-order` moves to the recheck
-- time, and back when it is unblocked. Its record keeps the original sequence, which is `entry.movedSequence`.
local function moveInGroup(entry, isBlocked)
  local prefix, sequence = encodeGroupPrefix(entry.group), entry.movedSequence
  local originalMember = prefix .. sequence .. entry.key
  local movedMember = prefix .. struct.pack('>I6', entry.recheckTime) .. sequence:sub(7) .. entry.key
  if redis.call('ZREM', KEY.group_order, isBlocked and originalMember or movedMember) == 1 then
    redis.call('ZADD', KEY.group_order, '0', isBlocked and movedMember or originalMember)
  end
end

-- Deletes `entry`, and returns whether it was valid.
local function unblockEntry(partition, entry)
  redis.call('ZREM', KEY.blocked, entry.idMember, encodeRecheckPrefix(entry.key, entry.recheckTime) .. entry.idMember)
  local scoreOffset = entry.group and GROUP_SCORE_OFFSET or 0
  if tonumber(redis.call('ZSCORE', KEY.waiting, entry.key)) ~= scoreOffset + entry.recheckTime then
    return false
  end
  redis.call('ZADD', KEY.waiting, formatInt(scoreOffset + entry.dueTime), entry.key)
  if entry.movedSequence then
    moveInGroup(entry, false)
  end
  if entry.group then
    redis.call('ZADD', KEY.group_turns, 'LT', string.format('%.3f', preciseNow), entry.group)
  end
  if not partition.anyUnblocked then
    partition.anyUnblocked = true
    publishWakeup()
  end
  return true
end

-- Unblocks the message of `key`, the primary message of `id`, and the other messages of `id` in due-time order up to
-- the first that no strictly ordered group can delay. The end of that message's attempt unblocks
-- the next. Unblocking all of them each time would take quadratic time.
local function unblockNextMessages(partition, id, key)
  local function readFirstMember()
    return redis.call('ZRANGE', KEY.blocked, '(' .. id .. '\255', '(' .. id .. '\255\255', 'BYLEX', 'LIMIT', '0', '1')[1]
  end
  if not readFirstMember() then
    return
  end
  for _, requiredKey in ipairs({ key, key ~= id and id or nil }) do
    local score = redis.call('ZSCORE', KEY.waiting, requiredKey)
    local entry = score and findBlockedEntry(requiredKey, (decodeWaitingScore(score)))
    if entry then
      unblockEntry(partition, entry)
    end
  end
  for _ = 1, MAX_UNBLOCKED_MESSAGES do
    local member = readFirstMember()
    local entry = member and decodeBlockedEntry(member)
    if not entry or (unblockEntry(partition, entry) and (not entry.group or entry.movedSequence)) then
      return
    end
  end
end
