-- Refunds the rate-limit permits of claims that end without having started. A refund restores the state that a smaller
-- claim would have left, so the limits still hold for any period. That is possible only while no later claim has used a
-- permit of the same limit; by then the earlier permit's time has passed, and it lapses like any unused one.
-- Permits that accumulate for batches do not lapse. They are always refunded, since `permit-log` enforces their limit.
--
-- Under a rate limit, a lease's entries are followed by its receipt, a MessagePack array:
--   [1] one byte per claim, which is 1 if it used a permit   [2] the value that the claim left in `permit-at`, or 0
--   [3] by group, the score that the claim left in `group-resting`
--   [4] if its permits are in `permit-log`, the time of the claim; otherwise false
-- Keys include: claims (each lease's messages), group-resting (rate-limited groups)
--include select-claimable
--include publish-wakeup
--include log-permits

-- START_POISON_CHECK ends a claim only if the message has been cancelled or replaced.
local ENDS_UNSTARTED = {
  [Disposition.REQUEUE] = true, [Disposition.EXPIRED] = true, [Disposition.SKIPPED] = true,
  [Disposition.START_POISON_CHECK] = true,
}

-- Permit times are stored with three decimal places.
local PERMIT_TIME_EPSILON_MILLIS = 0.002

local function hasRateLimit(request)
  return request.rateIntervalMillis > 0 or request.groupOptions.rateIntervalMillis > 0
end

-- Returns the packed receipt of a selection, or '' if there is nothing to refund. Advances `request.permitTime`, the
-- time of the next permit, since a request may create several leases.
local function encodeReceipt(request, selection, usedPermits)
  if usedPermits == 0 or not hasRateLimit(request) then
    return ''
  end
  local entries, records, permitCosts = selection.entries, selection.records, {}
  for i = 1, #records do
    permitCosts[i] = usedPermits == #records and 1
      or select(2, getClaimCost(entries[2 * i - 1], entries[2 * i], records[i], request.defaultExpiryMillis))
  end
  request.permitTime = request.permitTime + usedPermits * request.rateIntervalMillis
  return cmsgpack.pack({
    string.char(unpack(permitCosts)), request.permitTime, selection.groupPermitTimes or {},
    usesPermitLog(request) and preciseNow,
  })
end

local function isSamePermitTime(storedTime, receiptTime)
  return storedTime and receiptTime and math.abs(storedTime - receiptTime) < PERMIT_TIME_EPSILON_MILLIS
end

-- Returns whether it refunded the permits.
local function refundQueuePermits(partition, request, receipt, permitCount)
  local intervalMillis, claimTime = request.rateIntervalMillis, receipt[4]
  if intervalMillis == 0 or not partition.nextPermitTime then
    return false
  elseif claimTime and request.batchOptions then
    removeFromPermitLog(readPermitLog(request.batchOptions.permitsPerPeriod, intervalMillis), claimTime, permitCount)
  elseif not isSamePermitTime(partition.nextPermitTime, receipt[2]) then
    return false
  end
  receipt[2] = receipt[2] - permitCount * intervalMillis
  partition.nextPermitTime = string.format('%.3f', partition.nextPermitTime - permitCount * intervalMillis)
  redis.call('HSET', KEY.meta, 'permit-at', partition.nextPermitTime)
  return true
end

-- Returns whether it refunded the permits of any group.
local function refundGroupPermits(receipt, permitCountsByGroup, intervalMillis)
  local permitTimes, groups, throttleArgs = receipt[3], {}, {}
  for group in pairs(permitCountsByGroup) do
    groups[#groups + 1] = group
  end
  if intervalMillis == 0 or #groups == 0 then
    return false
  end
  for i, score in ipairs(redis.call('ZMSCORE', KEY.group_resting, unpack(groups))) do
    local group = groups[i]
    if isSamePermitTime(score, permitTimes[group]) then
      permitTimes[group] = permitTimes[group] - permitCountsByGroup[group] * intervalMillis
      throttleArgs[#throttleArgs + 1] = string.format('%.3f', permitTimes[group])
      throttleArgs[#throttleArgs + 1] = group
    end
  end
  if #throttleArgs > 0 then
    redis.call('ZADD', KEY.group_resting, unpack(throttleArgs))
  end
  return #throttleArgs > 0
end

-- Returns the refund for the claims at `claimIndexes` of a lease that still exists, or nil if none of them used a permit.
-- `groups` has each claim's group, if any has one.
local function prepareRefund(token, claimIndexes, groups)
  local entries, receipt = cmsgpack.unpack(redis.call('HGET', KEY.claims, token) or '')
  local refund = { token = token, entries = entries, receipt = receipt, permitCount = 0, permitCountsByGroup = {} }
  for _, index in ipairs(receipt and claimIndexes or {}) do
    local permitCost, group = receipt[1]:byte(index), groups and groups[index] or ''
    refund.permitCount = refund.permitCount + permitCost
    if permitCost == 1 and group ~= '' then
      refund.permitCountsByGroup[group] = (refund.permitCountsByGroup[group] or 0) + 1
    end
  end
  return refund.permitCount > 0 and refund or nil
end

-- Applies `refunds` in reverse order, because refunding a later lease can make an earlier one refundable.
local function applyRefunds(partition, request, refunds)
  local anyRefunded = false
  for i = #refunds, 1, -1 do
    local refund = refunds[i]
    local isQueueRefunded = refundQueuePermits(partition, request, refund.receipt, refund.permitCount)
    if refundGroupPermits(refund.receipt, refund.permitCountsByGroup, request.groupOptions.rateIntervalMillis)
      or isQueueRefunded then
      anyRefunded = true
      if redis.call('HEXISTS', KEY.claims, refund.token) == 1 then
        redis.call('HSET', KEY.claims, refund.token, cmsgpack.pack(refund.entries, refund.receipt))
      end
    end
  end
  if anyRefunded then
    publishWakeup()
  end
end
