-- Selects due messages for a batch handler, so that they form no more batches than the consumer can start at once.
-- BatchAssembler.java forms the same batches from the claimed messages.
--include select-claimable

-- A claim skips a due message that fits none of its batches. It may skip INITIAL_SKIPS messages, and SKIPS_PER_MESSAGE
-- more for each that joins an open batch, so its cost is proportional to the messages that it claims. A message that
-- begins a batch allows no skips, because with a unique header on each message all of them would be wasted.
local INITIAL_SKIPS, SKIPS_PER_MESSAGE = Limit.INITIAL_BATCH_SKIPS, Limit.BATCH_SKIPS_PER_MESSAGE
local FIRST_PAGE_SIZE = 8

local function isBatchOfOne(record)
  local recordType, flags = record:byte(1, 2)
  return recordType == RecordType.WITH_ATTEMPTS and bit.band(flags or 0, Flag.BATCH_OF_ONE) ~= 0
end

-- Returns the offset after the string at `offset`, which has a 2-byte length. It tolerates a truncated record.
local function skipString(record, offset)
  local lengthHigh, lengthLow = record:byte(offset, offset + 1)
  return offset + 2 + (lengthLow and 256 * lengthHigh + lengthLow or 0)
end

-- Returns a string that is equal for records with equal headers, in any order, except those named in `ignoredNames`.
local function computeHeaderKey(record, ignoredNames)
  local countOffset = record:byte(1) == RecordType.PLAIN and 2 or decodeRecord(record).bodyOffset
  local headers, offset = {}, countOffset + 1
  for _ = 1, record:byte(countOffset) or 0 do
    local valueOffset = skipString(record, offset)
    local nextOffset = skipString(record, valueOffset)
    if not ignoredNames[record:sub(offset + 2, valueOffset - 1):lower()] then
      headers[#headers + 1] = record:sub(offset, nextOffset - 1)
    end
    offset = nextOffset
  end
  table.sort(headers)
  return table.concat(headers)
end

-- A plan tracks the batches of one request. `newBatchCount` is how many more it may begin. `openBatches` has those that
-- are not full, by header key, and `openCount` is their number.
local function newBatchPlan(options, batchCount)
  return {
    options = options, newBatchCount = batchCount, openBatches = {}, openCount = 0, remainingSkips = INITIAL_SKIPS,
    messageCount = 0, bytes = 0,
  }
end

local function isPlanComplete(plan)
  return plan.newBatchCount + plan.openCount == 0 or plan.remainingSkips <= 0
end

local function closeBatch(plan, key)
  plan.openBatches[key], plan.openCount = nil, plan.openCount - 1
end

-- Adds a message to an open batch or to a new one. Returns false if neither is possible.
local function addToPlan(plan, record, isCallback)
  local options, recordBytes = plan.options, #record
  local key = not isCallback and not isBatchOfOne(record)
    and (options.traceHeaders and computeHeaderKey(record, options.traceHeaders) or '')
  local batch = key and plan.openBatches[key]
  if batch and batch.bytes + recordBytes > Limit.MAX_HANDLER_BATCH_BYTES then
    closeBatch(plan, key)
    batch = nil
  end
  if batch then
    batch.count, batch.bytes = batch.count + 1, batch.bytes + recordBytes
    plan.remainingSkips = plan.remainingSkips + SKIPS_PER_MESSAGE
    if batch.count == options.size then
      closeBatch(plan, key)
    end
  elseif plan.newBatchCount == 0 then
    plan.remainingSkips = plan.remainingSkips - 1
    return false
  else
    plan.newBatchCount = plan.newBatchCount - 1
    if key then
      plan.openBatches[key], plan.openCount = { count = 1, bytes = recordBytes }, plan.openCount + 1
    end
  end
  return true
end

-- As selectClaimable, but returns only messages that fit `plan`. If `maySkip` is false, they are the first due entries.
-- Once the plan is complete, the used capacity is math.huge, which ends the claim. Also returns whether it skipped any.
-- If `isSequence`, the entries run in order on one worker, so only the first must fit the plan.
local function selectBatches(plan, partition, budget, defaultExpiryMillis, readDueEntries, maySkip, isSequence)
  local selectedEntries, selectedRecords, count, usedCapacity, usedPermits, anySkipped = {}, {}, 0, 0, 0, false
  local maxCount = math.min(budget.capacity, math.max(budget.permits, 1))
  local pageSize, readCount, isDone, initialBytes = math.min(FIRST_PAGE_SIZE, maxCount), 0, false, plan.bytes
  local function readPage(limit, offset)
    return readDueEntries(limit, readCount + offset)
  end
  repeat
    local entries, records, _, requiredPermits = selectClaimable(partition,
      { capacity = pageSize, permits = pageSize, leaseSlots = budget.leaseSlots - count }, defaultExpiryMillis, readPage)
    -- If each message requires a permit, none has expired or is a dead-letter callback.
    local isUniform = requiredPermits == #records
    for i = 1, #records do
      local id, dueTime, record = entries[2 * i - 1], entries[2 * i], records[i]
      local isCallback = not isUniform and isDeadLetterCallback(id)
      -- A missing or expired message joins no batch.
      local isSelected = not record
        or (not isUniform and not isCallback and hasExpired(record, dueTime, defaultExpiryMillis))
      if not isSelected then
        if not isCallback and budget.permits < 1 then
          isDone = true
        elseif (isSequence and usedCapacity > 0) or addToPlan(plan, record, isCallback) then
          plan.messageCount, plan.bytes = plan.messageCount + 1, plan.bytes + #record
          isSelected, usedCapacity, usedPermits = true, usedCapacity + 1, isCallback and usedPermits or usedPermits + 1
          isDone = usedCapacity >= budget.capacity or (not isCallback and usedPermits >= budget.permits)
            or isPlanComplete(plan)
        else
          anySkipped, isDone = true, not maySkip or isPlanComplete(plan)
        end
      end
      if isSelected then
        count = count + 1
        selectedEntries[2 * count - 1], selectedEntries[2 * count], selectedRecords[count] = id, dueTime, record
      end
      if isDone then
        break
      end
    end
    readCount = readCount + #records
    isDone = isDone or #records < pageSize or count >= budget.leaseSlots or plan.bytes - initialBytes >= MAX_READ_BYTES
    -- While all messages share one batch, the following ones probably fit too, so they are read at once.
    local sharedBatch = plan.openBatches['']
    local expectsAllToFit = isSequence or (sharedBatch and sharedBatch.count >= readCount)
    pageSize = expectsAllToFit and math.max(1, maxCount - usedCapacity) or 2 * readCount
  until isDone
  return selectedEntries, selectedRecords, isPlanComplete(plan) and math.huge or usedCapacity, usedPermits, anySkipped
end
