-- Attempts of one id never overlap. The field `lock:<id>` of `meta` has the key of the id's running secondary message
-- (see index-secondary-keys.lua), and is valid only while that is running. If its value is the id itself, the primary
-- message runs next, for as long as it is due. A running primary message needs no lock.
--include unblock-messages
--include index-secondary-keys
local ID_LOCK_PREFIX = 'lock:'

-- False for a grouped message, whose score has an offset: it may be behind the secondary ones in its group.
local function isDueAndUngrouped(key)
  return (tonumber(redis.call('ZSCORE', KEY.waiting, key)) or math.huge) <= now
end

-- Call it once the writes that end the attempts of `keys` are flushed. A due primary message takes the lock from a
-- one-off run, so that a backlog of those does not starve their series.
local function releaseIdLocks(partition, keys)
  for _, key in ipairs(keys) do
    local id, suffixStart = key:match('^([^\255]*)\255?(%d?)')
    -- A suffix that begins with a digit denotes a dead-letter callback, which is not an attempt.
    if suffixStart == '' then
      unblockNextMessages(partition, id, id)
      if key ~= id and redis.call('HGET', KEY.meta, ID_LOCK_PREFIX .. id) == key then
        if isDueAndUngrouped(id) and readOneOffKeys(id, 1)[1] then
          redis.call('HSET', KEY.meta, ID_LOCK_PREFIX .. id, id)
        else
          redis.call('HDEL', KEY.meta, ID_LOCK_PREFIX .. id)
        end
      end
    end
  end
end

-- Call it before a waiting message is removed, replaced or rescheduled: it may be blocked, or be the one that the id's
-- blocked messages wait for.
local function releaseWaitingMessage(partition, key)
  if partition.mayHaveSecondaries then
    local id = key:match('^[^\255]*')
    unblockNextMessages(partition, id, key)
    if redis.call('HGET', KEY.meta, ID_LOCK_PREFIX .. id) == id then
      redis.call('HDEL', KEY.meta, ID_LOCK_PREFIX .. id)
    end
  end
end
