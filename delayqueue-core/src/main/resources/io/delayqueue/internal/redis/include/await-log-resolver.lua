-- A held (uncommitted) change of a transaction with a transaction log stays held after its timeout, so that an instance
-- with that log can release or discard it. Its TRANSACTION ends with '@' and the log's name.
--include held-change-fields

-- Extends the deadline of a timed-out `change` by one step, unless it has no log or has waited long enough. Counting steps
-- instead of time excludes outages of Redis and of the consumers. Sets `partition.maxLogWaitMillis` if it extends it.
local function awaitLogResolver(partition, change)
  local waitedMillis = change[LOG_WAIT_MILLIS] or 0
  if waitedMillis < Limit.MAX_LOG_WAIT_MILLIS and change[TRANSACTION]:find('@', 1, true) then
    change[DEADLINE], change[LOG_WAIT_MILLIS] = now + Limit.LOG_WAIT_STEP_MILLIS, waitedMillis + Limit.LOG_WAIT_STEP_MILLIS
    partition.maxLogWaitMillis = math.max(partition.maxLogWaitMillis or 0, waitedMillis)
  end
end
