-- Claims due messages for a batch handler. The request's `limit` is a number of batches.
--include claim-messages
--include select-batches
--include check-batch-wait
--include log-permits

local function decodeBatchOptions(packedRequest, offset)
  local size, waitMillis, permitsPerPeriod, equalHeadersFlag, traceHeaderNames = struct.unpack('>dddBI2c0', packedRequest, offset)
  local options = { size = size, waitMillis = waitMillis, permitsPerPeriod = permitsPerPeriod }
  if equalHeadersFlag == 1 then
    options.traceHeaders = {}
    for name in traceHeaderNames:gmatch('%S+') do
      options.traceHeaders[name] = true
    end
  end
  return options
end

-- One lease cannot always hold a whole batch, so a request may create further ones. `index` counts them from 1.
local function getFurtherToken(token, index)
  return token .. '/' .. index
end

-- Claims up to `messageLimit` messages. Returns the packed entries and records of the first lease, the number of permits
-- used, and the token, packed entries and records of each further lease.
local function claimUnderLeases(partition, request, messageLimit, permits, anyGroupDue, anyThrottled)
  local plan, firstToken, leases, usedPermits = newBatchPlan(request.batchOptions, request.limit), request.token, {}, 0
  local groupOptions = request.groupOptions
  if anyGroupDue and groupOptions.maxClaimsPerGroup > 1 then
    -- A group's later messages join later batches, so they get only the capacity that the first batches cannot use.
    groupOptions.maxClaimsPerGroup = math.max(1, math.min(groupOptions.maxClaimsPerGroup,
      math.floor(math.min(messageLimit, Limit.MAX_CLAIMS_PER_LEASE) / math.max(1, countDueMessages(true)))))
  end
  function request.selectMessages(_, budget, defaultExpiryMillis, readDueEntries, maySkip)
    return selectBatches(plan, partition, budget, defaultExpiryMillis, readDueEntries, maySkip,
      not maySkip and groupOptions.concurrency == 1)
  end
  repeat
    local previousCount, previousBytes = plan.messageCount, plan.bytes
    request.limit = messageLimit - previousCount
    request.token = #leases == 0 and firstToken or getFurtherToken(firstToken, #leases)
    local entries, records, leasePermits = claimMessages(partition, request, permits - usedPermits, anyGroupDue, anyThrottled)
    leases[#leases + 1], usedPermits = { request.token, entries, records }, usedPermits + leasePermits
    -- A further lease only completes the open batches, and only if a limit of one lease may have ended the last.
    plan.newBatchCount = 0
    local mayHaveMore = plan.messageCount - previousCount >= MAX_GROUPS_PER_CLAIM or plan.bytes - previousBytes >= MAX_READ_BYTES
  until not mayHaveMore or isPlanComplete(plan) or plan.messageCount >= messageLimit or usedPermits >= permits
    or plan.messageCount >= Limit.MAX_CLAIMS_PER_LEASE + plan.options.size or plan.bytes >= Limit.MAX_HANDLER_BATCH_BYTES
  local firstLease = table.remove(leases, 1)
  return firstLease[2], firstLease[3], usedPermits, leases
end

-- Returns the results of claimUnderLeases. If the messages keep waiting, also returns when to claim again, and how
-- many wait.
local function claimBatches(partition, request, permits, anyGroupDue, anyThrottled, permitTime)
  local options, recheckTime = request.batchOptions, nil
  local messageLimit, targetCount = request.limit * options.size, options.size
  permits = request.rateIntervalMillis > 0 and permits or messageLimit
  local permitLog = usesPermitLog(request) and readPermitLog(options.permitsPerPeriod, request.rateIntervalMillis)
  if permitLog then
    -- Waiting cannot add more messages than the rate limit allows in this period.
    permits, targetCount = math.min(permits, permitLog.remainingPermits), math.min(targetCount, permitLog.remainingPermits)
    recheckTime = permitLog.remainingPermits < 1 and permitLog.nextExpiry or nil
  end
  if options.waitMillis > 0 and permits >= 1 then
    local readyCount, deferredCount
    readyCount, recheckTime, deferredCount = checkBatchWait(partition, request, targetCount, permits, permitTime, anyGroupDue)
    if readyCount == 0 then
      return nil, nil, 0, nil, recheckTime, deferredCount
    end
    messageLimit = math.min(messageLimit, readyCount)
  end
  local entries, records, usedPermits, furtherLeases =
    claimUnderLeases(partition, request, messageLimit, permits, anyGroupDue, anyThrottled)
  if permitLog and usedPermits > 0 then
    appendToPermitLog(permitLog, usedPermits)
  end
  -- Expired messages and dead-letter callbacks need no permit, so more of those can be claimed at once.
  return entries, records, usedPermits, furtherLeases, #records == 0 and recheckTime or nil
end

-- For a retried request: as replayClaim, for each further lease.
local function replayFurtherLeases(request)
  local leases = {}
  while true do
    local token = getFurtherToken(request.token, #leases + 1)
    local entries, records = replayClaim({ token = token, leaseMillis = request.leaseMillis })
    if not entries then
      return leases
    end
    leases[#leases + 1] = { token, entries, records }
  end
end
