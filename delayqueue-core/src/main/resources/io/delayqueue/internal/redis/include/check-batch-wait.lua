-- Decides whether due messages keep waiting in Redis for their batch to fill. It reads at most one batch of messages.
-- Keys include: group-turns (next poll time by group), group-running (claim count by group),
--   group-resting (rate-limited groups)
--include select-batches
--include buffer-group-writes

-- Returns the next time at which an ungrouped message becomes due or a group must be polled, or math.huge.
local function getNextArrivalTime(partition, groupIntervalMillis)
  local arrivalTime = tonumber(redis.call('ZRANGE', KEY.waiting, '(' .. formatInt(now), '(' .. formatInt(GROUP_SCORE_OFFSET),
    'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')[2]) or math.huge
  if not partition.mayHaveMessageOptions then
    return arrivalTime
  end
  local pollTime = redis.call('ZRANGE', KEY.group_turns, string.format('(%.3f', preciseNow), '+inf',
    'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')[2]
  local lastPermitTime = redis.call('ZRANGE', KEY.group_resting, string.format('(%.3f', preciseNow - groupIntervalMillis),
    '+inf', 'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')[2]
  return math.min(arrivalTime, tonumber(pollTime) or math.huge, (tonumber(lastPermitTime) or math.huge) + groupIntervalMillis)
end

-- Returns groups that a claim would poll, up to `limit` from each of two keys, and their numbers of running messages.
local function listPollableGroups(options, limit)
  local groups = redis.call('ZRANGE', KEY.group_resting, '-inf',
    string.format('%.3f', preciseNow - options.rateIntervalMillis), 'BYSCORE', 'LIMIT', '0', formatInt(limit))
  local dueGroups = redis.call('ZRANGE', KEY.group_turns, '-inf', string.format('%.3f', preciseNow),
    'BYSCORE', 'LIMIT', '0', formatInt(limit))
  for i, lastPermitTime in ipairs(#dueGroups > 0 and redis.call('ZMSCORE', KEY.group_resting, unpack(dueGroups)) or {}) do
    if not lastPermitTime then
      groups[#groups + 1] = dueGroups[i]
    end
  end
  return groups, #groups > 0 and redis.call('HMGET', KEY.group_running, unpack(groups))
end

-- Appends to `entries` the due messages of groups that could join a batch, until it has `targetCount` messages. Returns
-- how many of them belong to a group that has further due messages, and the next due time within those groups.
local function addGroupCandidates(entries, options, targetCount)
  local groups, runningCounts = listPollableGroups(options, targetCount)
  local backloggedCount, nextDueTime = 0, math.huge
  for i, group in ipairs(groups) do
    local maxCount = math.min(options.concurrency - (tonumber(runningCounts[i]) or 0),
      options.rateIntervalMillis > 0 and 1 or targetCount, targetCount - #entries / 2)
    for index, member in ipairs(maxCount > 0 and readGroupMembers(group, maxCount + 1) or {}) do
      local id = decodeMember(group, member)
      local dueTime = decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, id) or now)
      if dueTime > now then
        nextDueTime = math.min(nextDueTime, dueTime)
        break
      elseif index > maxCount then
        backloggedCount = backloggedCount + maxCount
      else
        appendPair(entries, id, dueTime)
      end
    end
  end
  return backloggedCount, nextDueTime
end

-- Returns the time until which a message may wait, regardless of `batch-wait`. A dead-letter callback or a batch of one
-- shares no batch, and waiting could make a recurring message miss an occurrence, so those do not wait. A message with an
-- expiry waits for at most half of it, which leaves the other half for finding a free worker.
local function getLatestClaimTime(id, dueTime, record, defaultExpiryMillis)
  if not record or isDeadLetterCallback(id) or isBatchOfOne(record) or findAttribute(record, Attribute.RULE) then
    return dueTime
  end
  local attribute = findAttribute(record, Attribute.EXPIRY)
  local expiryMillis = attribute and struct.unpack('>d', attribute) or defaultExpiryMillis
  return expiryMillis < 0 and math.huge
    or decodeScheduledFor(findAttribute(record, Attribute.SCHEDULED_FOR), dueTime) + math.floor(expiryMillis / 2)
end

-- A group counts as one message. Its poll time may be early, so the count may be too high.
local function countDueMessages(anyGroupDue)
  return redis.call('ZCOUNT', KEY.waiting, '-inf', formatInt(now))
    + (anyGroupDue and redis.call('ZCOUNT', KEY.group_turns, '-inf', string.format('%.3f', preciseNow)) or 0)
end

-- Returns how many messages to claim now. If that is 0, also returns when to check again, and how many it could
-- claim. A batch is full at `targetCount` messages.
-- `permits` (at least 1) are available, the first of them since `permitTime`.
local function checkBatchWait(partition, request, targetCount, permits, permitTime, anyGroupDue)
  local fullBatchCount = math.floor(math.min(countDueMessages(anyGroupDue), permits) / targetCount)
  if fullBatchCount > 0 then
    return fullBatchCount * targetCount
  end

  local entries = redis.call('ZRANGE', KEY.waiting, '-inf', formatInt(now),
    'BYSCORE', 'LIMIT', '0', formatInt(targetCount), 'WITHSCORES')
  local backloggedCount, recheckTime = 0, math.huge
  if anyGroupDue then
    backloggedCount, recheckTime = addGroupCandidates(entries, request.groupOptions, targetCount)
  end
  local count = #entries / 2
  -- If each message has further due messages of its group behind it, waiting would only delay those.
  if math.min(count, permits) >= targetCount or (count == backloggedCount and permits >= count) then
    return math.huge
  end

  local records, oldestDueTime, claimTime = readRecords(partition, entries, MAX_READ_BYTES), math.huge, math.huge
  for i = 1, #records do
    local dueTime = tonumber(entries[2 * i])
    oldestDueTime = math.min(oldestDueTime, dueTime)
    claimTime = math.min(claimTime, getLatestClaimTime(entries[2 * i - 1], dueTime, records[i], request.defaultExpiryMillis))
  end
  if permits < count then
    -- The batch waits for permits, so its wait begins with the first of them.
    oldestDueTime = math.max(oldestDueTime, permitTime)
    recheckTime = math.min(recheckTime, permitTime + (count - 1) * request.rateIntervalMillis)
  end
  claimTime = math.min(claimTime, oldestDueTime + request.batchOptions.waitMillis)
  -- Records that exceed MAX_READ_BYTES are not read again for each check: they count as a full batch.
  if claimTime <= preciseNow or #records < count then
    return math.huge
  end

  if count < targetCount then
    -- See publishWakeupIfNeeded.
    redis.call('HSET', KEY.meta, 'batch-waiting', '1')
    recheckTime = math.min(recheckTime, getNextArrivalTime(partition, request.groupOptions.rateIntervalMillis))
  end
  -- See getLagMillis in query-waiting.lua.
  redis.call('HSET', KEY.meta, 'batch-wait', struct.pack('>dd', request.batchOptions.waitMillis, now))
  return 0, math.min(claimTime, recheckTime), math.min(count, permits)
end
