-- Samples an RDelayedQueue before it is migrated.
-- Keys:      list (its destination deque), sorted-set (its elements by due time)
-- Arguments: [1] the maximum size of a value in the reply, in bytes.
-- Result:    the total number of values; up to 16 values of the deque; up to 16 elements of the sorted set.
-- On retry:  read-only.
--include feed/filter-by-size
local LAST_SAMPLE_INDEX = '15'
local maxBytes = tonumber(ARGV[1])
return {
  redis.call('LLEN', KEY.list) + redis.call('ZCARD', KEY.sorted_set),
  filterBySize(redis.call('LRANGE', KEY.list, '0', LAST_SAMPLE_INDEX), 1, maxBytes),
  filterBySize(redis.call('ZRANGE', KEY.sorted_set, '0', LAST_SAMPLE_INDEX), 1, maxBytes),
}
