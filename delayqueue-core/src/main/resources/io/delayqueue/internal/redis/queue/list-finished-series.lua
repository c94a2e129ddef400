-- Reads one page of a partition's finished series (recurring messages), oldest first, for a change of the partition count.
-- Keys:      finished (when each finished series was last scheduled), finished-series (their rules and states)
-- Arguments: [1] the earliest time. [2] the number of entries with that time to skip.
-- Result:    Redis's time in ms, then {id, time, rule and state} for each series.
-- On retry:  read-only.
--include read-clock
local PAGE_SIZE = 256

local entries, rows = redis.call('ZRANGE', KEY.finished, ARGV[1], '+inf', 'BYSCORE', 'LIMIT', ARGV[2], formatInt(PAGE_SIZE), 'WITHSCORES'), {}
for i = 1, #entries, 2 do
  rows[#rows + 1] = { entries[i], tonumber(entries[i + 1]), redis.call('HGET', KEY.finished_series, entries[i]) or '' }
end
return { now, rows }
