-- Processes one batch each of expired leases, in-doubt changes (uncommitted writes of timed-out transactions) and dead
-- letters past their retention. It also records the calling consumer's heartbeat.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages), leases,
--            claims (each lease's messages), held (uncommitted changes by id),
--            holds (deadlines of uncommitted changes), renewals (extended transaction deadlines),
--            large (sizes of large records), stacks (stack traces),
--            history (results of finished messages), consumers,
--            group-order (each group's messages in order), group-turns (next poll time by group),
--            group-running (claim count by group), group-reserved (positions of messages that are not waiting yet),
--            dead (dead-letter keys by time), dead-ids (dead-letter keys by id),
--            dead-records, dead-errors,
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] the consumer's name. [7] the retention of dead letters in ms, or -1 for unlimited.
--            [8] the longest possible outage before this call, in ms. [9] the id of the consumer's instance if that
--            receives wake-ups reliably, otherwise empty.
--            [10] the longest time in ms until the consumer's next call, if the partition is idle.
-- Result:    the ms until the next call has work, or -1 if none is pending; the number of dead letters removed; the
--            number of in-doubt messages enqueued; for each message of an expired lease
--            {id, attempt, recovery outcome}; the longest wait in ms of the changes that it left to the resolver of a
--            transaction log, or -1 if there are none. Then, only if [9] is set and the partition is idle: Redis's time and
--            the wait until the first message is due, in microseconds, and the ms until a dead letter expires. A wait is
--            -1 if there is nothing to wait for.
-- On retry:  processes the next batch.
--include open-partition
--include recover-expired-leases
--include recover-in-doubt
--include remove-dead-letters
--include reserve-group-positions
--include record-history
--include is-out-of-memory
--include decode-waiting-score
local BATCH_SIZE, HEARTBEAT_RETENTION_MILLIS = 200, 60000

-- Deleting a record does not copy it, but freeing its memory takes time too.
local MAX_FREED_BYTES = 8 * MAX_READ_BYTES

local partition, rejection, mayHaveMarks, graceEndTime, idleIntervalMillis, isPaused =
  openPartition('transaction-marks', 'grace-until', 'idle-interval', 'paused')
if rejection then
  return rejection
end
partition.mayHaveMarks, partition.graceEndTime = mayHaveMarks, tonumber(graceEndTime) or 0
-- An idle queue has none of these keys, so one command replaces a read of each.
local isActive = redis.call('EXISTS', KEY.leases, KEY.holds, KEY.group_reserved) > 0
local lastHeartbeatTime = isActive and tonumber(redis.call('ZRANGE', KEY.consumers, '-1', '-1', 'WITHSCORES')[2])

local retentionMillis = tonumber(ARGV[7])
local firstDeadTime = retentionMillis >= 0 and tonumber(redis.call('ZRANGE', KEY.dead, '0', '0', 'WITHSCORES')[2])
local nextDeadExpiry = firstDeadTime and firstDeadTime + retentionMillis or math.huge
local expiredDeadKeys = nextDeadExpiry > now and {}
  or redis.call('ZRANGE', KEY.dead, '-inf', formatInt(now - retentionMillis), 'BYSCORE', 'LIMIT', '0', formatInt(BATCH_SIZE))
local hasMoreDeadLetters, deadBytes = #expiredDeadKeys == BATCH_SIZE, 0
for i, key in ipairs(expiredDeadKeys) do
  if deadBytes >= MAX_FREED_BYTES then
    expiredDeadKeys, hasMoreDeadLetters = { unpack(expiredDeadKeys, 1, i - 1) }, true
    break
  end
  deadBytes = deadBytes + redis.call('HSTRLEN', KEY.dead_records, key)
end
local outOfMemory = #expiredDeadKeys > 0 and isOutOfMemory()
-- If isOutOfMemory was not called, this deletion is the first write, so Redis accepts the later ones at maxmemory.
redis.call('ZREMRANGEBYSCORE', KEY.consumers, '-inf', formatInt(now - HEARTBEAT_RETENTION_MILLIS))
-- Groups change state without a wake-up, so consumers keep polling while a group's turn or message is due soon.
local function isAnyGroupDueSoon()
  local horizon = now + WAKEUP_HORIZON_MILLIS
  return redis.call('ZRANGE', KEY.waiting, formatInt(GROUP_SCORE_OFFSET), formatInt(GROUP_SCORE_OFFSET + horizon),
    'BYSCORE', 'LIMIT', '0', '1')[1] or redis.call('ZCOUNT', KEY.group_turns, '-inf', formatInt(horizon)) > 0
end

local isIdle = ARGV[9] ~= '' and not isActive and #expiredDeadKeys == 0
  and not (partition.mayHaveMessageOptions and not isPaused and isAnyGroupDueSoon())
if isIdle then
  if tonumber(ARGV[10]) > (tonumber(idleIntervalMillis) or 0) then
    -- A claim with a shorter lease publishes a wake-up: see settle-and-claim.lua.
    redis.call('HSET', KEY.meta, 'idle-interval', ARGV[10])
  end
  -- See include/list-live-consumers.lua for the second entry.
  redis.call('ZADD', KEY.consumers, formatInt(now), ARGV[6], formatInt(now), ARGV[6] .. '@' .. ARGV[9])
  local firstScore = not isPaused and tonumber(redis.call('ZRANGE', KEY.waiting, '0', '0', 'WITHSCORES')[2])
  return {
    -1, 0, 0, {}, -1, preciseNow * 1000,
    firstScore and firstScore < GROUP_SCORE_OFFSET and math.ceil(math.max(0, firstScore - preciseNow) * 1000) or -1,
    nextDeadExpiry < math.huge and nextDeadExpiry - now or -1,
  }
end
redis.call('ZADD', KEY.consumers, formatInt(now), ARGV[6])

local recoveredMessages, nextLeaseExpiry, inDoubtCount, nextHoldDeadline = {}, math.huge, 0, math.huge
if isActive then
  startGraceAfterOutage(partition, lastHeartbeatTime, tonumber(ARGV[8]))
  recoveredMessages, nextLeaseExpiry = recoverExpiredLeases(partition, BATCH_SIZE)
  inDoubtCount, nextHoldDeadline = recoverInDoubt(partition, BATCH_SIZE / 2)
  -- A claim deletes the stale reservations of the groups that it polls. This deletes those of groups that became empty.
  for _, member in ipairs(partition.mayHaveMessageOptions and redis.call('ZRANGE', KEY.group_reserved, '0', '99') or {}) do
    if not hasReservationOwner((struct.unpack('>I2c0', member)), member) then
      redis.call('ZREM', KEY.group_reserved, member)
    end
  end
end
if #expiredDeadKeys > 0 then
  removeDeadLetters(expiredDeadKeys)
  recordHistory(RunResult.PURGED, expiredDeadKeys, outOfMemory)
end
local nextCallTime = hasMoreDeadLetters and now or math.min(nextLeaseExpiry, nextHoldDeadline)
return {
  nextCallTime == math.huge and -1 or math.max(0, nextCallTime - now),
  #expiredDeadKeys,
  inDoubtCount,
  recoveredMessages,
  partition.maxLogWaitMillis or -1,
}
