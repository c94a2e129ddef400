-- Reads one page of waiting messages with their records, for a move to another queue. It returns ungrouped and paused messages
-- first, and then each group in order. In that second phase a cursor is GROUP_SCORE_OFFSET and a member of `group-order`.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), stacks (stack traces), group-order (each group's messages in order),
--            group-running (claim count by group), group-reserved (positions of messages that are not waiting yet),
--            blocked (due messages that a claim may not take yet)
-- Arguments: [6] and [7] the cursor's due time and key, or both empty.
-- Result:    the next cursor, or {} at the end; for each message {key, due time, 1 if it has a group, its record, the
--            record's SHA-1, its stack trace}. The last three are empty for a message that may not be moved.
-- On retry:  idempotent.
--include open-partition
--include scan-waiting
--include leave-queue
--include limits
--include get-original-due-time
local PAGE_SIZE = 100
local _, rejection = openPartition()
if rejection then
  return rejection
end
local copies, leavingCounts, bytesRead = {}, {}, 0

-- Returns whether the page has capacity for more.
local function copyMessage(key, isGroupedPhase)
  local dueTime, band = decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, key) or 0)
  local record = (band == GROUPED_BAND) == isGroupedPhase and redis.call('HGET', KEY.messages, key)
  if record then
    local message = decodeRecord(record)
    local hasGroup = band ~= UNGROUPED_BAND and message.attributes[Attribute.GROUP]
    local copy = { key, getOriginalDueTime(key, dueTime), hasGroup and 1 or 0, '', '', '' }
    if tryLeaveQueue(leavingCounts, key, message) then
      local fingerprint = message.attributes[Attribute.STACK_FINGERPRINT]
      copy[4], copy[5], copy[6] =
        record, redis.sha1hex(record), fingerprint and redis.call('HGET', KEY.stacks, fingerprint) or ''
    end
    copies[#copies + 1], bytesRead = copy, bytesRead + #record + #copy[6]
  end
  return bytesRead < MAX_READ_BYTES / 4
end

if tonumber(ARGV[6]) ~= GROUP_SCORE_OFFSET then
  local nextCursor = scanWaiting(ARGV[6], ARGV[7], PAGE_SIZE, function(key)
    return copyMessage(key, false)
  end)
  return { #nextCursor > 0 and nextCursor or { GROUP_SCORE_OFFSET, encodeGroupPrefix('') .. '\255' }, copies }
end
local members = redis.call('ZRANGE', KEY.group_order, '(' .. ARGV[7], '+', 'BYLEX', 'LIMIT', '0', formatInt(PAGE_SIZE))
for i, member in ipairs(members) do
  local group = struct.unpack('>I2c0', member)
  if not copyMessage(decodeMember(group, member), true) or i == PAGE_SIZE then
    return { { GROUP_SCORE_OFFSET, member }, copies }
  end
end
return { {}, copies }
