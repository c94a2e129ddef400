-- The periodic work on id locks (see release-id-locks.lua), which precedes a claim if `partition.mayHaveSecondaries`.
-- Keys include: claims (each lease's messages)
--include release-id-locks
--include block-messages
--include scan-replay-keys
--include read-lease
--include is-dead-letter-callback

-- Versions before 0.3.0 claimed secondary messages without a lock.
local function lockRunningSecondaries(partition)
  for _, token in ipairs(redis.call('ZRANGE', KEY.leases, '0', '-1')) do
    local entries, openMask = readLease(token)
    for i = 1, #openMask do
      local key = entries[2 * i - 1]
      local id = key:match('^[^\255]*')
      if key ~= id and openMask:byte(i) == 1 and not isDeadLetterCallback(key) then
        addSecondaryKey(partition, key)
        redis.call('HSET', KEY.meta, ID_LOCK_PREFIX .. id, key)
      end
    end
  end
end

-- Returns false if the claim must wait for the next call.
local function prepareIdLocks(partition)
  if not partition.secondaryState then
    lockRunningSecondaries(partition)
    setSecondaryState(partition, SECONDARIES_SCANNING)
  end
  if partition.secondaryState == SECONDARIES_SCANNING and scanReplayKeys(partition) then
    setSecondaryState(partition, SECONDARIES_INDEXED)
    redis.call('HDEL', KEY.meta, 'secondary-scan')
  end
  if partition.secondaryState == SECONDARIES_INDEXED and redis.call('EXISTS', KEY.secondary, KEY.blocked) == 0 then
    setSecondaryState(partition, NO_SECONDARIES)
    return true
  end
  return recheckBlockedMessages(partition)
end
