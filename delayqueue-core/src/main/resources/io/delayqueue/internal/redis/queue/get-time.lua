-- Reads Redis's clock.
-- Keys:      meta, only to select the shard
-- Arguments: none.
-- Result:    the time in epoch microseconds.
-- On retry:  read-only.
--include read-clock
redis.call('EXISTS', KEY.meta)
return formatInt(preciseNow * 1000)
