-- The sorted set `series` lists the ids of series (recurring messages) in byte order. An id is added when a record with
-- a rule is stored under it, and removed with its record, so an occurrence does not touch the index. It may have ids whose
-- message is no series: admin/list-series.lua removes those.
-- Keys include: series (ids of recurring messages)
--include append-values

-- The values of `partition.seriesScan`, the field `series-scan` of `meta`. With NO_SERIES, `series` is empty, so scripts
-- do not update it. A partition that an earlier version created has neither value: see scan-series.lua.
local NO_SERIES, SERIES_INDEXED = 'none', 'indexed'

local function putSeriesId(buffer, id)
  buffer.seriesArgs = appendPair(buffer.seriesArgs, '0', id)
end

local function flushSeriesIds(buffer)
  redis.call('ZADD', KEY.series, unpack(buffer.seriesArgs))
  buffer.seriesArgs = nil
  if buffer.partition.seriesScan == NO_SERIES then
    buffer.partition.seriesScan = SERIES_INDEXED
    redis.call('HSET', KEY.meta, 'series-scan', SERIES_INDEXED)
  end
end

local function removeSeriesIds(partition, ids)
  if partition.mayHaveMessageOptions and partition.seriesScan ~= NO_SERIES then
    redis.call('ZREM', KEY.series, unpack(ids))
  end
end
