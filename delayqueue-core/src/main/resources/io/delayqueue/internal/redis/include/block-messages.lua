-- Blocks due messages, and rechecks them; see read-blocked.lua. The end of the cause unblocks a message at once, so the
-- recheck matters only if that step was missed.
--include unblock-messages
local MIN_RECHECK_MILLIS, MAX_RECHECK_MILLIS = 30000, 600000

-- `group` is nil for an ungrouped message. The rest of a group waits behind the message, unless its sequence is given as
-- `movedSequence`.
local function blockMessage(id, key, dueTime, group, movedSequence)
  -- The delay equals the time since `dueTime`, so it doubles with each recheck.
  local recheckTime = now + math.min(math.max(now - dueTime, MIN_RECHECK_MILLIS), MAX_RECHECK_MILLIS)
  local idMember = id .. '\255'
    .. struct.pack(BLOCKED_ENTRY_FORMAT, dueTime, key:sub(#id + 1), recheckTime, #(movedSequence or ''), movedSequence or '')
    .. (group or '')
  redis.call('ZADD', KEY.blocked, '0', idMember, '0', encodeRecheckPrefix(key, recheckTime) .. idMember)
  redis.call('ZADD', KEY.waiting, formatInt((group and GROUP_SCORE_OFFSET or 0) + recheckTime), key)
  if movedSequence then
    moveInGroup(decodeBlockedEntry(idMember), true)
  end
end

-- Unblocks the messages whose recheck time has passed. Returns false if more remain: a claim would then take their
-- recheck time for their due time.
local function recheckBlockedMessages(partition)
  local members = redis.call('ZRANGE', KEY.blocked, '(\255', '(\255' .. struct.pack('>d', now + 1),
    'BYLEX', 'LIMIT', '0', formatInt(MAX_UNBLOCKED_MESSAGES + 1))
  for i = 1, math.min(#members, MAX_UNBLOCKED_MESSAGES) do
    unblockEntry(partition, decodeBlockedEntry(members[i]))
  end
  return #members <= MAX_UNBLOCKED_MESSAGES
end
