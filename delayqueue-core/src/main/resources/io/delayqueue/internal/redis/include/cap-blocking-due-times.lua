-- A failed message that blocks its group is due no later than its expiry, so that the group then continues. The consumer
-- applies that cap when the message fails. These functions apply it again once the default expiry has been shortened.
-- The field `expiry-cap` of `meta` has the default expiry that has been applied (a double, in ms). While a scan is
-- incomplete, its cursor follows. The script must have read that field into `partition.expiryCap`.
-- Keys include: group-order (each group's messages in order)
--include select-claimable
--include enqueue-message
--include is-one-off-run

-- Returns the applied expiry, or math.huge if there is none, and the cursor, or '' if no scan is in progress.
local function readExpiryCap(partition)
  local state = partition.expiryCap or struct.pack('>d', math.huge)
  return struct.unpack('>d', state), state:sub(9)
end

-- Call it after a message has begun to block its group under `defaultExpiryMillis` (-1 for none).
local function invalidateExpiryCap(partition, defaultExpiryMillis)
  if partition.expiryCap and (defaultExpiryMillis < 0 or defaultExpiryMillis > readExpiryCap(partition)) then
    partition.expiryCap = nil
    redis.call('HDEL', KEY.meta, 'expiry-cap')
  end
end

local function capDueTime(buffer, id, record, dueTime, defaultExpiryMillis)
  local message = decodeRecord(record)
  local attributes, scheduledFor = message.attributes, getScheduledFor(message, dueTime)
  local cappedDueTime = math.max(now, scheduledFor + defaultExpiryMillis + 1)
  if cappedDueTime < dueTime and not attributes[Attribute.EXPIRY] and not isOneOffRun(id) then
    enqueueMessage(buffer, id, cappedDueTime, setScheduledFor(message, scheduledFor, cappedDueTime))
  end
end

-- Processes one batch of the messages that block their groups, if any may need it. Returns whether it read
-- any, and whether more may remain.
local function capBlockingDueTimes(partition, defaultExpiryMillis)
  local appliedExpiryMillis, cursor = readExpiryCap(partition)
  local prefix = encodeGroupPrefix('')
  if defaultExpiryMillis < appliedExpiryMillis then
    cursor = prefix
  elseif defaultExpiryMillis > appliedExpiryMillis or cursor == '' then
    return false, false
  end
  local members = redis.call('ZRANGE', KEY.group_order, '(' .. cursor, '(' .. prefix .. '\255',
    'BYLEX', 'LIMIT', '0', formatInt(Limit.MAX_UNBLOCKED_PER_REQUEST))
  local buffer, ids = newWriteBuffer(partition), {}
  for i, member in ipairs(members) do
    ids[i] = decodeMember('', member)
  end
  local scores, records = {}, {}
  if #ids > 0 then
    scores, records = redis.call('ZMSCORE', KEY.waiting, unpack(ids)), readRecordsById(partition, ids, MAX_READ_BYTES)
  end
  for i, record in ipairs(records) do
    if record and scores[i] then
      capDueTime(buffer, ids[i], record, (decodeWaitingScore(scores[i])), defaultExpiryMillis)
    end
  end
  flushWriteBuffer(buffer)
  local mayHaveMore = #records < #ids or #ids == Limit.MAX_UNBLOCKED_PER_REQUEST
  redis.call('HSET', KEY.meta, 'expiry-cap', struct.pack('>d', defaultExpiryMillis) .. (mayHaveMore and members[#records] or ''))
  return #records > 0, mayHaveMore
end
