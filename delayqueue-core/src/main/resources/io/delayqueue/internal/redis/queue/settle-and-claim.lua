-- Settles finished attempts, then claims due messages under one new lease.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages), leases,
--            claims (each lease's messages), large (sizes of large records), stacks (stack traces),
--            history (results of finished messages),
--            group-order (each group's messages in order), group-turns (next poll time by group),
--            group-running (claim count by group), group-resting (rate-limited groups),
--            group-windows (grown claim windows by group),
--            dead (dead-letter keys by time), dead-ids (dead-letter keys by id), dead-records, dead-errors,
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [6] the claim request, with durations in ms: the maximum number of messages; the lease duration; the rate
--            limit's interval and burst tolerance (0 for none); the default expiry (-1 for none); 1 to enqueue
--            dead-letter callbacks. Then for groups: the concurrency; the maximum claims per group if that is 1; the
--            rate limit's interval and burst tolerance; 1 if order is strict; 1 to claim from groups first.
--            Then, only for a batch handler, the options of decodeBatchOptions in include/claim-batches.lua.
--            [7] the new lease's token. [8] each failure's fingerprint and stack trace; without settlements,
--            optionally the consumer's estimate of Redis's time in microseconds: see include/skip-claim.lua.
--            From [9]: the leases with claims to settle; see settleLease in include/settle-claims.lua.
-- Result:    Redis's time and the wait until the next claim (-1 if paused or nothing is waiting), both in microseconds;
--            the number of finished messages whose record was missing; one result byte per settled claim; the claimed
--            ids and due times, packed as in include/read-lease.lua; their records, nil for a missing one; for a batch
--            handler, the token, ids and due times, and records of each further lease, and the number of due messages
--            that wait for their batch to fill.
-- On retry:  returns the same settlement results and claims, and extends their lease.
--include skip-claim
--include open-partition
--include save-result
--include is-out-of-memory
--lazy-functions
--include require-format
--include settle-claims
--include cap-blocking-due-times
--include prepare-id-locks
--include claim-messages
--include claim-batches
--include publish-wakeup

local partition, rejection, expiryCap, permitLog, idleIntervalMillis, isPaused, nextPermitTime =
  openPartition('expiry-cap', 'permit-log', 'idle-interval', 'paused', 'permit-at')
if rejection then
  return rejection
end
partition.expiryCap, partition.nextPermitTime = expiryCap, nextPermitTime
local limit, leaseMillis, rateIntervalMillis, burstToleranceMillis, defaultExpiryMillis, callbacksFlag, groupOptionsOffset =
  struct.unpack('>dddddB', ARGV[6])
local request = {
  limit = limit, leaseMillis = leaseMillis, rateIntervalMillis = rateIntervalMillis,
  burstToleranceMillis = burstToleranceMillis, defaultExpiryMillis = defaultExpiryMillis, token = ARGV[7],
}
local concurrency, maxClaimsPerGroup, groupIntervalMillis, groupToleranceMillis, strictFlag, groupsFirstFlag, batchOffset =
  struct.unpack('>ddddBB', ARGV[6], groupOptionsOffset)
request.groupOptions = {
  concurrency = concurrency, maxClaimsPerGroup = maxClaimsPerGroup, rateIntervalMillis = groupIntervalMillis,
  burstToleranceMillis = groupToleranceMillis, isStrict = strictFlag == 1, claimGroupsFirst = groupsFirstFlag == 1,
  claimWindows = {},
}
if batchOffset <= #ARGV[6] then
  request.batchOptions = decodeBatchOptions(ARGV[6], batchOffset)
end
-- The log of consumers whose `batch-wait` differs, or that a deployment has replaced.
request.otherPermitLog = permitLog and not usesPermitLog(request) and permitLog

-- A request without settlements has an empty result. Saving it first replaces the write that tests for maxmemory.
local hasSettlements = #ARGV > 8
local isResultSaved = not hasSettlements and saveResult(partition, '', true)
local outOfMemory = not isResultSaved and isOutOfMemory()
if callbacksFlag == 1 or defaultExpiryMillis >= 0 then
  requireFormat(partition, Format.MESSAGE_OPTIONS)
end

local results, missingCount = partition.savedResult or '', 0
if hasSettlements and not partition.savedResult then
  local stackTraces, offset = {}, 1
  while offset <= #ARGV[8] do
    local fingerprint, stackTrace
    fingerprint, stackTrace, offset = struct.unpack('>c8I4c0', ARGV[8], offset)
    stackTraces[fingerprint] = stackTrace
  end
  results, missingCount = settleClaims(partition, 9, stackTraces, outOfMemory, callbacksFlag == 1, request)
end

local mayClaim = limit > 0 and not isPaused
if partition.mayHaveSecondaries then
  mayClaim = prepareIdLocks(partition) and mayClaim
end
local permitTime = rateIntervalMillis > 0 and getNextPermitTime(partition, request) or 0
request.permitTime = permitTime
local groupPollTime, anyThrottled, anyStillBlocked = math.huge, false, false
if partition.mayHaveMessageOptions then
  anyStillBlocked = not request.groupOptions.isStrict and unblockGroups(partition)
  groupPollTime, anyThrottled = getNextGroupPollTime(request.groupOptions)
end
if groupPollTime < math.huge and defaultExpiryMillis >= 0 and request.groupOptions.isStrict and not partition.savedResult then
  local anyCapped
  anyCapped, anyStillBlocked = capBlockingDueTimes(partition, defaultExpiryMillis)
  groupPollTime = anyCapped and getNextGroupPollTime(request.groupOptions) or groupPollTime
end
local entries, records, furtherLeases, batchRecheckTime, deferredCount
-- An unknown client may also be retrying, after an outage long enough for its idempotency record to be deleted.
if partition.savedResult or not partition.isKnownClient then
  entries, records = replayClaim(request)
  furtherLeases = entries and request.batchOptions and replayFurtherLeases(request)
end
-- If nothing is due, the read that the result needs is the only one.
local firstDueTime = not hasSettlements and groupPollTime > preciseNow
  and (initialDueTime and initialDueTime <= now and initialDueTime or readFirstDueTime())
local isIdle = firstDueTime and firstDueTime > now
if not entries and not partition.savedResult and mayClaim and not isIdle then
  local usedPermits
  local claimFunction = request.batchOptions and claimBatches or claimMessages
  local permits = rateIntervalMillis > 0 and math.floor((preciseNow - permitTime) / rateIntervalMillis) + 1 or limit
  entries, records, usedPermits, furtherLeases, batchRecheckTime, deferredCount =
    claimFunction(partition, request, permits, groupPollTime <= preciseNow, anyThrottled, permitTime)
  if idleIntervalMillis and records and #records > 0 and leaseMillis < tonumber(idleIntervalMillis) then
    -- The new lease could expire before an idle consumer reads the partition. One that becomes idle sets the field again.
    redis.call('HDEL', KEY.meta, 'idle-interval')
    publishWakeup()
  end
  if groupPollTime <= preciseNow then
    groupPollTime = getNextGroupPollTime(request.groupOptions)
  end
  if rateIntervalMillis > 0 and usedPermits > 0 then
    permitTime = permitTime + usedPermits * rateIntervalMillis
    redis.call('HSET', KEY.meta, 'permit-at', string.format('%.3f', permitTime))
  elseif usedPermits > 0 and partition.nextPermitTime then
    -- The rate limit has been removed, so the queue must no longer be reported as throttled.
    redis.call('HDEL', KEY.meta, 'permit-at')
  end
  if usedPermits > 0 and request.otherPermitLog then
    -- `permit-at` is now later than every logged burst.
    redis.call('HDEL', KEY.meta, 'permit-log')
  end
end
if next(request.groupOptions.claimWindows) then
  storeClaimWindows(request.groupOptions.claimWindows)
end
if not isResultSaved then
  saveResult(partition, results)
end

local nextDueTime = math.min(isIdle and firstDueTime or readFirstDueTime(), anyStillBlocked and now or groupPollTime)
local waitMillis = not isPaused and nextDueTime < math.huge
  and math.max(0, nextDueTime - preciseNow, permitTime - preciseNow, (batchRecheckTime or 0) - preciseNow)
return {
  preciseNow * 1000, waitMillis and math.ceil(waitMillis * 1000) or -1, missingCount, results, entries or '', records or {},
  furtherLeases or (deferredCount and {}) or nil, deferredCount,
}
