-- Keys include: dead (dead-letter keys by time), dead-ids (dead-letter keys by id)
--include encode-record
--include read-group-order

-- Returns the sequence that `message` had before it blocked its group, or nil if it has no group. A record of version
-- 0.2.0 lacks Attribute.UNBLOCKED_TIME, so its requested time is used.
local function getUnblockedSequence(message)
  local sequence, packedTime = message.attributes[Attribute.GROUP_SEQUENCE], message.attributes[Attribute.UNBLOCKED_TIME]
  if sequence and isBlocking(sequence) then
    local time = packedTime and struct.unpack('>I6', packedTime) or math.max(BLOCKING_TIME + 1, getScheduledFor(message, -1))
    return struct.pack(SEQUENCE_FORMAT, time, (select(2, struct.unpack(SEQUENCE_FORMAT, sequence))))
  end
  return sequence
end

-- Stores `message` as a dead letter, which takes over its stack trace reference. Returns the dead letter's key: the id,
-- byte 255, the time in epoch ms and a serial number. The id itself is therefore free for a new message.
local function addDeadLetter(id, message)
  local serial = redis.call('HINCRBY', KEY.meta, 'buried', '1')
  local key = id:match('^[^\255]*') .. string.format('\255%013.0f-%012.0f', now, serial)
  local fingerprint = message.attributes[Attribute.STACK_FINGERPRINT]
  local deadLetter = copyWithoutAttempts(message)
  deadLetter.flags, deadLetter.attempts, deadLetter.failures, deadLetter.failedAt =
    message.flags, message.attempts, message.failures, now
  deadLetter.attributes[Attribute.GROUP_SEQUENCE] = getUnblockedSequence(message)
  if message.attributes[Attribute.RULE] then
    -- Kept so that a replay can tell the handler which occurrence of the recurring message failed.
    deadLetter.attributes[Attribute.SCHEDULED_FOR] = message.attributes[Attribute.SCHEDULED_FOR]
  end
  redis.call('HSET', KEY.dead_errors, key, fingerprint and message.error .. END_OF_ERROR .. fingerprint or message.error)
  redis.call('HSET', KEY.dead_records, key, encodeRecord(deadLetter))
  redis.call('ZADD', KEY.dead_ids, '0', key)
  redis.call('ZADD', KEY.dead, formatInt(now), key)
  return key
end

-- Stores the final error of a dead-letter callback (the call of onDead) on its dead letter, unless that has been purged.
-- This is also done at maxmemory, because deleting the callback's record frees about as much.
local function recordCallbackFailure(key, error)
  local record = redis.call('HGET', KEY.dead_records, key)
  if record then
    local deadLetter = decodeRecord(record)
    deadLetter.attributes[Attribute.ON_DEAD_ERROR] = error
    redis.call('HSET', KEY.dead_records, key, encodeRecord(deadLetter))
  end
end
