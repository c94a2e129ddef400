-- Requeues the unsettled messages of expired leases, and counts the lost lease in each record. The next consumer
-- decides from that count whether it is a poison message.
-- Keys include: successors (pending replacements of running messages)
--include finish-attempt
--include is-dead-letter-callback
--include release-id-locks
local MAX_EXTRA_LOST_LEASES, MAX_LEASE_MILLIS = 100, 86400000

-- Returns the number of the lost attempt, the recovery outcome, and the bytes read.
local function recoverMessage(buffer, id, dueTime, leaseExpiry)
  local record = redis.call('HGET', KEY.messages, id)
  local message, replacement = decodeRecord(record or ''), redis.call('HGET', KEY.successors, id)
  local attributes = message.attributes
  if replacement and mergeSeriesChange(buffer, id, replacement, message, true) then
    replacement = false
  end
  -- A dead-letter callback keeps the attempt number at which its message died.
  message.attempts = message.attempts + (isDeadLetterCallback(id) and 0 or 1)
  if replacement then
    applyReplacement(buffer, id, replacement, message)
  elseif record then
    -- Flag.LOST_LEASE records the first lost lease, and `extraLostLeases` counts the following ones.
    message.extraLostLeases = bit.band(message.flags, Flag.LOST_LEASE) == 0 and 0
      or math.min(message.extraLostLeases + 1, MAX_EXTRA_LOST_LEASES)
    message.flags = bit.bor(message.flags, Flag.LOST_LEASE)
    attributes[Attribute.FIRST_SCHEDULED_AT] = nil
    -- If the lost attempt was a poison check (a test of whether the message crashes the JVM), records when it expired.
    if attributes[Attribute.POISON_CHECK] and not attributes[Attribute.POISON_CHECK_EXPIRED_AT] then
      attributes[Attribute.POISON_CHECK_EXPIRED_AT] = struct.pack('>d', leaseExpiry)
    end
    enqueueMessage(buffer, id, dueTime, message)
  end
  return message.attempts,
    replacement and RecoveryOutcome.SUPERSEDED or record and RecoveryOutcome.REQUEUED or RecoveryOutcome.MISSING,
    #(record or '') + #(replacement or '')
end

-- After Redis's clock has moved backwards, a lease can expire later than `now` plus its duration. Clamps the lease that
-- expires last, and returns whether it had to.
local function clampLastLease()
  local lastLease = redis.call('ZRANGE', KEY.leases, '-1', '-1', 'WITHSCORES')
  local entries = readLease(lastLease[1])
  -- A lease that version 0.1.0 stored has no duration after its entries.
  local maxExpiry = now + (#entries % 2 == 1 and entries[#entries] or MAX_LEASE_MILLIS)
  return tonumber(lastLease[2]) > maxExpiry and redis.call('ZADD', KEY.leases, 'CH', formatInt(maxExpiry), lastLease[1]) == 1
end

-- Copies the claims from `firstIndex` on to a new expired lease, for the next call. They cannot stay under `token`: its
-- consumer could renew it, and would then consider the claims that have been requeued its own.
local function splitLease(token, leaseExpiry, openMask, firstIndex)
  local newToken, values = token .. '+', redis.call('HMGET', KEY.claims, token, token .. GROUPS_SUFFIX)
  redis.call('HSET', KEY.claims, newToken, values[1],
    newToken .. OPEN_SUFFIX, string.rep('\0', firstIndex - 1) .. openMask:sub(firstIndex))
  if values[2] then
    redis.call('HSET', KEY.claims, newToken .. GROUPS_SUFFIX, values[2])
  end
  redis.call('ZADD', KEY.leases, formatInt(leaseExpiry), newToken)
end

-- Recovers leases until `maxMessages` or MAX_READ_BYTES is reached. Returns {id, attempt, recovery outcome} for each
-- message, and the time at which to call it again.
local function recoverExpiredLeases(partition, maxMessages)
  local buffer, recoveredMessages, bytesRead = newWriteBuffer(partition), {}, 0
  while true do
    local firstLease = redis.call('ZRANGE', KEY.leases, '0', '0', 'WITHSCORES')
    local token, leaseExpiry = firstLease[1], tonumber(firstLease[2]) or math.huge
    if leaseExpiry > now or #recoveredMessages >= maxMessages or bytesRead >= MAX_READ_BYTES then
      return recoveredMessages, token and clampLastLease() and now or leaseExpiry
    end
    local entries, openMask = readLease(token)
    local groups, endedCounts, endedKeys = readLeaseGroups(partition, token), {}, {}
    for i = 1, #openMask do
      -- A claim is within MAX_READ_BYTES, but each of its messages can have a large pending replacement.
      if openMask:byte(i) == 1 and bytesRead >= 2 * MAX_READ_BYTES then
        splitLease(token, leaseExpiry, openMask, i)
        break
      elseif openMask:byte(i) == 1 then
        countEndedClaim(endedCounts, groups and groups[i] or '')
        local id = entries[2 * i - 1]
        table.insert(endedKeys, id)
        local attempt, outcome, recordBytes = recoverMessage(buffer, id, tonumber(entries[2 * i]), leaseExpiry)
        recoveredMessages[#recoveredMessages + 1], bytesRead = { id, attempt, outcome }, bytesRead + recordBytes
      end
    end
    if next(endedCounts) then
      decrementGroupCounts(buffer, endedCounts, false)
    end
    flushWriteBuffer(buffer)
    deleteLease(token)
    if partition.mayHaveSecondaries then
      releaseIdLocks(partition, endedKeys)
    end
  end
end
