-- Reads a partition's totals, its live consumers and their reports.
-- Keys:      meta, waiting, consumers, group-order (each group's messages in order),
--            group-resting (rate-limited groups)
-- Arguments: [6] the result of registry/list-instances.lua.
-- Result:    Redis's time; the totals of done attempts, failed attempts and dead letters; the earliest due time, or -1;
--            up to 1,000 live consumers; 1 if one reported all its workers busy; 1 if a
--            rate limit is exhausted; the most frequent error of a failing consumer, or empty; the number of
--            messages that block a group; the consumers' reports of stuck handlers.
-- On retry:  read-only.
--include open-partition
--include query-waiting
--include read-group-order
--include read-stuck-reports
--include list-live-consumers
local HEARTBEAT_TIMEOUT_MILLIS, THROTTLE_WINDOW_MILLIS = 5000, 1000
local partition, rejection, nextPermitTime = openPartition('permit-at')
if rejection then
  return rejection
end
local meta = redis.call('HMGET', KEY.meta, 'done', 'failed', 'buried', 'busy-at', 'failing', 'stuck')
local failingConsumer, error = (meta[5] or ''):match('^([^\n]*)\n(.*)')
local liveConsumers, isLiveConsumer = listLiveConsumers(HEARTBEAT_TIMEOUT_MILLIS, ARGV[6])
return {
  now,
  tonumber(meta[1]) or 0,
  tonumber(meta[2]) or 0,
  tonumber(meta[3]) or 0,
  getEarliestDueTime(partition) or -1,
  liveConsumers,
  math.abs(now - (tonumber(meta[4]) or 0)) <= HEARTBEAT_TIMEOUT_MILLIS and 1 or 0,
  (tonumber(nextPermitTime) or 0) > now - THROTTLE_WINDOW_MILLIS and 1 or redis.call('EXISTS', KEY.group_resting),
  failingConsumer and isLiveConsumer[failingConsumer] and error or '',
  redis.call('ZLEXCOUNT', KEY.group_order, '-', '(' .. encodeGroupPrefix('') .. '\255'),
  readStuckReports(meta[6]),
}
