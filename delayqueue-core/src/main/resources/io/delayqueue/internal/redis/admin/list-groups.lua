-- Lists groups that have waiting messages: the blocked ones, or the largest of a sample that includes every large one.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            group-order (each group's messages in order),
--            blocked (due messages that a claim may not take yet)
-- Arguments: [6] 'blocked' or 'largest'. [7] the maximum number of groups. [8] for 'blocked', the cursor or empty.
-- Result:    the next cursor, or empty at the end; for each group its name, its number of waiting messages, and the
--            summary row of its blocking message, if any. A group is repeated for each message that blocks it.
-- On retry:  read-only.
--include open-partition
--include read-group-order
--include summarize-active-message
--include limits
local EXHAUSTIVE_GROUP_COUNT, SAMPLE_COUNT = 200, 300
local _, rejection = openPartition()
if rejection then
  return rejection
end
local maxGroups, readBudget = tonumber(ARGV[7]), newReadBudget()

local function countMembersBelow(bound)
  return redis.call('ZLEXCOUNT', KEY.group_order, '-', '(' .. bound)
end

-- Only a blocking message's record has the name of its group, so a page ends at the read limit, and returns a cursor.
local function findBlockedGroups()
  local groups, bytesRead, prefix = {}, 0, encodeGroupPrefix('')
  local members = redis.call('ZRANGE', KEY.group_order, '(' .. (ARGV[8] == '' and prefix or ARGV[8]),
    '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', '0', formatInt(maxGroups))
  for i, member in ipairs(members) do
    local record = redis.call('HGET', KEY.messages, (decodeMember('', member))) or ''
    local group = findAttribute(record, Attribute.GROUP)
    if group then
      groups[#groups + 1] =
        { group, countMembersBelow(encodeGroupPrefix(group) .. '\255') - countMembersBelow(encodeGroupPrefix(group)) }
    end
    bytesRead = bytesRead + #record
    if bytesRead >= MAX_READ_BYTES / 2 and i < #members then
      return groups, member
    end
  end
  return groups
end

-- Visits the first EXHAUSTIVE_GROUP_COUNT groups, and then samples evenly spaced ranks. A group's members are
-- contiguous, so this finds every group with at least memberCount / SAMPLE_COUNT of them.
local function findLargestGroups()
  local memberCount, groups = redis.call('ZCARD', KEY.group_order), {}
  local rank = countMembersBelow(encodeGroupPrefix('') .. '\255')
  while rank < memberCount do
    local group = struct.unpack('>I2c0', redis.call('ZRANGE', KEY.group_order, formatInt(rank), formatInt(rank))[1])
    local endRank = countMembersBelow(encodeGroupPrefix(group) .. '\255')
    groups[#groups + 1] = { group, endRank - countMembersBelow(encodeGroupPrefix(group)) }
    rank = #groups < EXHAUSTIVE_GROUP_COUNT and endRank or math.max(endRank, rank + math.ceil(memberCount / SAMPLE_COUNT))
  end
  table.sort(groups, function(left, right)
    return left[2] > right[2]
  end)
  return { unpack(groups, 1, math.min(maxGroups, #groups)) }
end

local groups, nextCursor = (ARGV[6] == 'blocked' and findBlockedGroups or findLargestGroups)()
for _, entry in ipairs(groups) do
  local firstMember = readGroupMembers(entry[1], 1)[1]
  if firstMember then
    local key, sequenceTime = decodeMember(entry[1], firstMember)
    if sequenceTime == BLOCKING_TIME then
      entry[3] = summarizeActiveMessage(readBudget, key, 'WAITING',
        (decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, key) or now)))
    end
  end
end
return { nextCursor or '', groups }
