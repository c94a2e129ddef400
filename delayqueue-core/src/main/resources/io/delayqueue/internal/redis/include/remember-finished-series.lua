-- A series (recurring message) that has had its last occurrence is remembered, so that scheduling it again repeats none.
-- An entry stays while its id has a message again, and is read only if that is no series.
-- `meta` has the field `finished` while there are any, so that a write needs no further command to rule them out.
-- Keys include: finished (when each finished series was last scheduled), finished-series (their rules and states)
local FINISHED_BATCH_SIZE = 256

local function getFinishedCutoff()
  return now - 86400000 * Limit.FINISHED_SERIES_DAYS
end

local function forgetFinishedSeries(ids)
  if redis.call('ZREM', KEY.finished, unpack(ids)) > 0 then
    redis.call('HDEL', KEY.finished_series, unpack(ids))
    if redis.call('EXISTS', KEY.finished) == 0 then
      redis.call('HDEL', KEY.meta, 'finished')
    end
  end
end

-- Deletes one batch of the entries that are past their retention, and returns whether that was the last.
local function removeExpiredFinishedSeries()
  local ids = redis.call('ZRANGE', KEY.finished, '-inf', formatInt(getFinishedCutoff()), 'BYSCORE',
    'LIMIT', '0', formatInt(FINISHED_BATCH_SIZE))
  if ids[1] then
    forgetFinishedSeries(ids)
  end
  return #ids < FINISHED_BATCH_SIZE
end

-- `time` starts the retention.
local function rememberFinishedSeries(id, rule, recurrenceState, time)
  redis.call('ZADD', KEY.finished, formatInt(time), id)
  redis.call('HSET', KEY.finished_series, id, struct.pack('>I2c0', #rule, rule) .. recurrenceState)
  redis.call('HSET', KEY.meta, 'finished', '1')
end

local function isFinishedSeries(partition, id)
  if partition.anyFinishedSeries == nil then
    partition.anyFinishedSeries = redis.call('HEXISTS', KEY.meta, 'finished') == 1
  end
  return partition.anyFinishedSeries and (tonumber(redis.call('ZSCORE', KEY.finished, id)) or 0) > getFinishedCutoff()
end

-- Returns the rule and the final recurrence state of the finished series of `id`, or nil.
local function findFinishedSeries(partition, id)
  local entry = isFinishedSeries(partition, id) and redis.call('HGET', KEY.finished_series, id)
  if not entry then
    return nil
  end
  local rule, stateOffset = struct.unpack('>I2c0', entry)
  return rule, entry:sub(stateOffset)
end
