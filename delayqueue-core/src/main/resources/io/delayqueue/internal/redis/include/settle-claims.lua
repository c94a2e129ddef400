-- Settles the claims of each lease: decodes their dispositions, ends the claims, and updates history and the counters.
-- A series is a recurring message.
-- Keys include: successors (pending replacements of running messages), claims (each lease's messages)
--include resolve-due-time
--include apply-disposition
--include record-failures
--include refund-permits
--include size-group-claims
--include release-id-locks
--include cap-blocking-due-times
--include find-held-targets
--include remove-copy-markers

-- Settlement.NextOccurrence.NONE_DUE is above this.
local NO_NEXT_DUE_TIME = 1000000000000000000

-- The value of a claim's failure flag if its details end with the metadata for the failure log.
local FAILED_OCCURRENCE = 2

-- Returns one claim's details and the offset after them. `head` is the new head of its record. `nextDueTime` and
-- `nextRecurrenceState` describe the next occurrence of a series, or its final state if `nextDueTime` is false.
local function decodeDetails(packedDetails, offset)
  local dueKind, dueMillis, claimedDueTime, scheduledFor, failedFlag, head, nextDueTime, nextRecurrenceState, nextOffset =
    struct.unpack('>BdddBI4c0dBc0', packedDetails, offset)
  local failureMetadata
  if failedFlag == FAILED_OCCURRENCE then
    failureMetadata, nextOffset = struct.unpack('>I2c0', packedDetails, nextOffset)
  end
  return {
    dueTime = resolveDueTime(dueKind, dueMillis), claimedDueTime = claimedDueTime, scheduledFor = scheduledFor,
    hasFailed = failedFlag > 0, failureMetadata = failureMetadata, head = head,
    nextDueTime = nextDueTime < NO_NEXT_DUE_TIME and nextDueTime,
    nextRecurrenceState = nextRecurrenceState ~= '' and nextRecurrenceState,
  }, nextOffset
end

-- Whether a settlement must wait for the transactions that hold changes of `heldKinds` for its message. A success that
-- removes the message has the same result before their release as after it, except for a reschedule.
local function mustDeferSettlement(heldKinds, disposition, details)
  if disposition == Disposition.DONE and not (details and details.nextRecurrenceState) then
    return heldKinds[CommandKind.RESCHEDULE]
  end
  return disposition ~= Disposition.REQUEUE and disposition ~= Disposition.INTERRUPTED
    and disposition ~= Disposition.START_POISON_CHECK
end

-- Settles claims of one lease, and returns the index of the next lease's arguments. ARGV has, from `argIndex`:
--   +0 the lease's token   +1 each claim's index in the lease (1 byte)   +2 each claim's disposition (1 byte)
--   +3 the metadata for history, then the details   +4 each claim's id, after its length (2 bytes)
-- DispositionFlag.HAS_DETAILS is added to a disposition that has details. A claim without them is settled without
-- reading its record. DispositionFlag.FORCED is added to one that must not be deferred.
local function settleLease(context, argIndex)
  local token, packedDetails = ARGV[argIndex], ARGV[argIndex + 3]
  local historyMetadata, offset = struct.unpack('>I2c0', packedDetails)
  local claimIndexes, dispositions = { ARGV[argIndex + 1]:byte(1, -1) }, { ARGV[argIndex + 2]:byte(1, -1) }
  local claimCount = #claimIndexes
  local ids = { struct.unpack('>' .. string.rep('I2c0', claimCount), ARGV[argIndex + 4]) }
  local openMask = redis.call('HGET', KEY.claims, token .. OPEN_SUFFIX)
  local openFlags = openMask and { openMask:byte(1, -1) } or {}
  local replacements = context.anyReplacement and redis.call('HMGET', KEY.successors, unpack(ids, 1, claimCount))
  local heldTargets = context.buffer.partition.anyHeldChange and findHeldTargets(ids, 1, claimCount, 1, true)
  local results, finishedIds, dispositionCounts, entries =
    context.results, context.finishedIds, context.dispositionCounts, nil
  -- The lengths are cached, because `#` on a table is a binary search.
  local resultOffset, finishedCount = #results, #finishedIds
  local groups, sequences = readLeaseGroups(context.buffer.partition, token)
  local unstartedIndexes = context.refunds and {}
  for i = 1, claimCount do
    local id, disposition, result, details = ids[i], dispositions[i], SettlementResult.APPLIED, nil
    if disposition > DispositionFlag.HAS_DETAILS then
      disposition = disposition - DispositionFlag.HAS_DETAILS
      details, offset = decodeDetails(packedDetails, offset)
    end
    local heldKinds = heldTargets and heldTargets[id]
    if disposition > DispositionFlag.FORCED then
      disposition, heldKinds = disposition - DispositionFlag.FORCED, nil
    end
    local replacement = replacements and replacements[i]
    if openFlags[claimIndexes[i]] ~= 1 then
      result = SettlementResult.LEASE_LOST
      historyMetadata = clearHistoryResult(historyMetadata, i)
    elseif heldKinds and mustDeferSettlement(heldKinds, disposition, details) then
      result = SettlementResult.DEFERRED
      historyMetadata = clearHistoryResult(historyMetadata, i)
    elseif disposition == Disposition.START_POISON_CHECK and not replacement then
      result = settleWithDetails(context, id, disposition, details, false)
    else
      openFlags[claimIndexes[i]] = 0
      if context.endedKeys then
        table.insert(context.endedKeys, id)
      end
      if groups then
        countEndedClaim(context.endedCountsByGroup, groups[claimIndexes[i]])
        if disposition == Disposition.DONE then
          growClaimWindow(context.groupOptions, groups, claimIndexes[i])
        end
      end
      if unstartedIndexes and ENDS_UNSTARTED[disposition] then
        unstartedIndexes[#unstartedIndexes + 1] = claimIndexes[i]
      end
      if not (details and isDeadLetterCallback(id)) then
        dispositionCounts[disposition] = (dispositionCounts[disposition] or 0) + 1
      end
      if replacement and not details and disposition == Disposition.REQUEUE then
        entries = entries or readLease(token)
        details = { claimedDueTime = tonumber(entries[2 * claimIndexes[i]]) }
      end
      if details or replacement then
        result = settleWithDetails(context, id, disposition, details or {}, replacement)
        finishedCount = #finishedIds
        if details and details.failureMetadata then
          context.failureEntries = appendValue(context.failureEntries, encodeHistoryEntry(details.failureMetadata, { id }, 1))
        end
      elseif disposition ~= Disposition.REQUEUE then
        finishedCount = finishedCount + 1
        finishedIds[finishedCount] = id
      else
        entries = entries or readLease(token)
        restoreClaim(context.buffer, id, tonumber(entries[2 * claimIndexes[i]]), claimIndexes[i], groups, sequences)
      end
    end
    results[resultOffset + i] = result
  end
  if unstartedIndexes and #unstartedIndexes > 0 then
    context.refunds[#context.refunds + 1] = prepareRefund(token, unstartedIndexes, groups)
  end
  if historyMetadata ~= '' and openMask then
    table.insert(context.historyEntries, encodeHistoryEntry(historyMetadata, ids, claimCount))
  end
  if openMask then
    openMask = string.char(unpack(openFlags))
    if openMask:find('\1', 1, true) then
      redis.call('HSET', KEY.claims, token .. OPEN_SUFFIX, openMask)
    else
      deleteLease(token)
    end
  end
  return argIndex + 5
end

-- Settles all leases in ARGV from `argIndex`. Returns one result byte per claim, and the number of finished messages
-- whose record was missing.
local function settleClaims(partition, argIndex, stackTraces, outOfMemory, callbacksEnabled, request)
  -- EXISTS counts a repeated key twice, so the result is a bit mask: 1 for `successors`, 2 for `holds`.
  local groupOptions, existsMask = request.groupOptions, redis.call('EXISTS', KEY.successors, KEY.holds, KEY.holds)
  partition.anyHeldChange = existsMask >= 2
  local context = {
    buffer = newWriteBuffer(partition), outOfMemory = outOfMemory, callbacksEnabled = callbacksEnabled,
    results = {}, finishedIds = {}, dispositionCounts = {}, historyEntries = {}, refunds = hasRateLimit(request) and {},
    groupOptions = groupOptions, endedCountsByGroup = {}, anyReplacement = existsMask % 2 == 1,
  }
  context.buffer.stackTraces, context.endedKeys = stackTraces, partition.mayHaveSecondaries and {}
  while argIndex <= #ARGV do
    argIndex = settleLease(context, argIndex)
  end
  if context.refunds then
    applyRefunds(partition, request, context.refunds)
  end
  if context.anyBlocking then
    invalidateExpiryCap(partition, request.defaultExpiryMillis)
  end
  if next(context.endedCountsByGroup) then
    decrementGroupCounts(context.buffer, context.endedCountsByGroup, groupOptions.concurrency == 1)
  end
  flushWriteBuffer(context.buffer)
  if context.deadSeriesKeys then
    trimSeriesDeadLetters(context.deadSeriesKeys)
  end
  local historyEntries = context.historyEntries
  if #historyEntries > 0 then
    -- Lua hashes every byte of a string that it creates, so a single entry is not copied.
    appendHistory(#historyEntries == 1 and historyEntries[1] or table.concat(historyEntries), outOfMemory)
  end
  if context.failureEntries and not outOfMemory then
    recordFailures(context.failureEntries)
  end
  local finishedIds, counts = context.finishedIds, context.dispositionCounts
  local missingCount = #finishedIds > 0 and #finishedIds - deleteRecords(context.buffer, finishedIds) or 0
  if partition.anyHeldChange then
    removeCopyMarkers(partition, finishedIds)
  end
  if context.endedKeys then
    releaseIdLocks(partition, context.endedKeys)
  end
  -- Totals over all instances, from which the dashboard computes its rates. They exclude dead-letter callbacks.
  local failedCount = (counts[Disposition.RETRY] or 0) + (counts[Disposition.DEAD] or 0) + (counts[Disposition.DROPPED] or 0)
  if counts[Disposition.DONE] then
    redis.call('HINCRBY', KEY.meta, 'done', formatInt(counts[Disposition.DONE]))
  end
  if failedCount > 0 then
    redis.call('HINCRBY', KEY.meta, 'failed', formatInt(failedCount))
  end
  return string.char(unpack(context.results)), missingCount
end
