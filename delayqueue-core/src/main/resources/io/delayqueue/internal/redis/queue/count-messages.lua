-- Counts a partition's messages by state.
-- Keys:      meta, waiting, messages, holds (deadlines of uncommitted changes), dead (dead-letter keys by time)
-- Arguments: only those of include/open-partition.lua.
-- Result:    the waiting, overdue, running, held (uncommitted) and dead counts; the ms by which the first message is
--            overdue; 1 if paused.
-- On retry:  read-only.
--include open-partition
--include query-waiting
local partition, rejection, isPaused = openPartition('paused')
if rejection then
  return rejection
end
local waitingCount = redis.call('ZCARD', KEY.waiting)
return {
  waitingCount,
  countDueBy(partition, now),
  math.max(0, redis.call('HLEN', KEY.messages) - waitingCount),
  redis.call('ZCARD', KEY.holds),
  redis.call('ZCARD', KEY.dead),
  getLagMillis(partition),
  isPaused and 1 or 0,
}
