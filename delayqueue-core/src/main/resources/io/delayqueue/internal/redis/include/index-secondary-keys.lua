-- An id's primary message is stored under the id. A secondary one, which is a one-off run (see is-one-off-run.lua)
-- or an in-doubt copy (from a transaction with an unknown outcome), has byte 255 and a suffix after it. The sorted set
-- `secondary` lists their keys in byte order: each one-off run, and each copy that a claim has read. It may have stale keys.
-- Keys include: secondary (keys of one-off runs and in-doubt copies)

-- The values of `partition.secondaryState`, the field `secondary` of `meta`. With NO_SECONDARIES, `secondary` and
-- `blocked` are empty, so scripts read neither. In a partition that an earlier version created, the field is absent
-- until the first claim, and then SECONDARIES_SCANNING until the index is complete.
local NO_SECONDARIES, SECONDARIES_INDEXED, SECONDARIES_SCANNING = 'none', 'indexed', 'scanning'

local function setSecondaryState(partition, state)
  partition.secondaryState, partition.mayHaveSecondaries = state, state ~= NO_SECONDARIES
  redis.call('HSET', KEY.meta, 'secondary', state)
end

local function addSecondaryKey(partition, key)
  redis.call('ZADD', KEY.secondary, '0', key)
  if partition.secondaryState == NO_SECONDARIES then
    setSecondaryState(partition, SECONDARIES_INDEXED)
  end
end

-- Returns up to `limit` keys of the replays and then the extra runs of `id`, each oldest first. They follow `afterKey`, if given.
local function readOneOffKeys(id, limit, afterKey)
  return redis.call('ZRANGE', KEY.secondary, '(' .. (afterKey or id .. '\255'), '(' .. id .. '\255\255',
    'BYLEX', 'LIMIT', '0', formatInt(limit))
end
