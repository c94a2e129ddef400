-- Lists the queues that registry/report-unresolved-holds.lua has recorded, and removes the reports that were not repeated.
-- Keys:      unresolved (queue codes by the time of their latest report)
-- Arguments: none.
-- Result:    each queue code, followed by its time.
-- On retry:  idempotent.
--include read-clock
redis.call('ZREMRANGEBYSCORE', KEY.unresolved, '-inf', formatInt(now - 2 * Limit.LOG_WAIT_STEP_MILLIS))
return redis.call('ZRANGE', KEY.unresolved, '0', '-1', 'WITHSCORES')
