-- Selects the due messages to claim, either among the ungrouped messages or within one group.
-- `entries` is a flat array: id, due time, id, due time, ... A `budget` has what the claim may still use: `capacity`
-- (messages that the consumer can run), `permits` (of the rate limit) and `leaseSlots` (messages that fit in the
-- lease).
-- Keys include: holds (deadlines of uncommitted changes)
--include decode-record
--include find-large-records
--include is-dead-letter-callback

-- Reads the records of `ids`, stopping once the large ones total `maxBytes`. A missing record is false. Also returns
-- the total size of the large ones.
local function readRecordsById(partition, ids, maxBytes)
  if partition.anyLargeOrStack == nil and partition.anyHeldChange == nil then
    -- The claim needs both answers. EXISTS counts a repeated key again, so `holds` adds 3, and the others at most 2.
    local keyCount = redis.call('EXISTS', KEY.large, KEY.stacks, KEY.holds, KEY.holds, KEY.holds)
    partition.anyLargeOrStack, partition.anyHeldChange = keyCount % 3 > 0, keyCount >= 3
  end
  local count, totalBytes = #ids, 0
  local sizes = findLargeRecordSizes(partition, ids, 1, count)
  for i = 1, sizes and count or 0 do
    totalBytes = totalBytes + (sizes[i] or 0)
    if totalBytes >= maxBytes then
      count = i
      break
    end
  end
  return redis.call('HMGET', KEY.messages, unpack(ids, 1, count)), totalBytes
end

-- As readRecordsById, for the ids in `entries`.
local function readRecords(partition, entries, maxBytes)
  local ids = {}
  for i = 1, #entries / 2 do
    ids[i] = entries[2 * i - 1]
  end
  return readRecordsById(partition, ids, maxBytes)
end

-- Whether `now` is past the originally scheduled time (which retries do not change) plus the expiry (-1 for none).
-- Always false for a recurring message: only the consumer can compute an occurrence's fire time.
local function hasExpired(record, dueTime, defaultExpiryMillis)
  local attribute = findAttribute(record, Attribute.EXPIRY)
  local expiryMillis = attribute and struct.unpack('>d', attribute) or defaultExpiryMillis
  return expiryMillis >= 0 and not findAttribute(record, Attribute.RULE)
    and now > decodeScheduledFor(findAttribute(record, Attribute.SCHEDULED_FOR), tonumber(dueTime)) + expiryMillis
end

-- Returns the capacity and the permits (0 or 1 each) that a message uses. An expired message uses neither, and a
-- dead-letter callback uses no permit.
local function getClaimCost(id, dueTime, record, defaultExpiryMillis)
  if isDeadLetterCallback(id) then
    return 1, 0
  elseif hasExpired(record or '', dueTime, defaultExpiryMillis) then
    return 0, 0
  end
  return 1, 1
end

-- Returns how many of the first entries fit in `capacity` and `permits`, and how much of each they use.
local function countWithinBudget(entries, records, capacity, permits, defaultExpiryMillis)
  local usedCapacity, usedPermits = 0, 0
  for i = 1, #records do
    local capacityCost, permitCost = getClaimCost(entries[2 * i - 1], entries[2 * i], records[i], defaultExpiryMillis)
    if (capacityCost == 1 and usedCapacity >= capacity) or (permitCost == 1 and usedPermits >= permits) then
      return i - 1, usedCapacity, usedPermits
    end
    usedCapacity, usedPermits = usedCapacity + capacityCost, usedPermits + permitCost
  end
  return #records, usedCapacity, usedPermits
end

-- Returns `entries` and `records` with `newEntries` and `newRecords` appended.
local function appendMessages(entries, records, newEntries, newRecords)
  local offset = #records
  if offset == 0 then
    return newEntries, newRecords
  end
  for i = 1, #newRecords do
    local index = offset + i
    entries[2 * index - 1], entries[2 * index], records[index] = newEntries[2 * i - 1], newEntries[2 * i], newRecords[i]
  end
  return entries, records
end

-- Shared by all empty results, so callers must not modify it.
local NO_MESSAGES = {}

-- `readDueEntries(limit, offset)` returns up to `limit` due entries after the first `offset`. Returns the selected
-- entries, their records, and the capacity and permits that they use. No record is read twice.
local function selectClaimable(partition, budget, defaultExpiryMillis, readDueEntries)
  -- Without options nothing expires and there are no callbacks, so each message uses one of both and none is decoded.
  local hasNoOptions = not partition.mayHaveMessageOptions
  local entries, records, usedCapacity, usedPermits, remainingBytes = NO_MESSAGES, NO_MESSAGES, 0, 0, MAX_READ_BYTES
  repeat
    local offset, capacity, permits = #records, budget.capacity - usedCapacity, budget.permits - usedPermits
    -- Messages that used no permit may be followed by more, so the page size grows in proportion to their number.
    local limit = math.min(math.max(math.min(capacity, permits), hasNoOptions and 0 or 1) + 2 * (offset - usedPermits),
      budget.leaseSlots - offset)
    local pageEntries = limit > 0 and readDueEntries(limit, offset) or NO_MESSAGES
    if #pageEntries == 0 then
      break
    end
    local pageRecords, pageBytes = readRecords(partition, pageEntries, remainingBytes)
    local count, pageCapacity, pagePermits = #pageRecords, #pageRecords, #pageRecords
    if not hasNoOptions then
      count, pageCapacity, pagePermits = countWithinBudget(pageEntries, pageRecords, capacity, permits, defaultExpiryMillis)
    end
    for i = #pageEntries / 2, count + 1, -1 do
      pageEntries[2 * i], pageEntries[2 * i - 1], pageRecords[i] = nil, nil, nil
    end
    entries, records = appendMessages(entries, records, pageEntries, pageRecords)
    usedCapacity, usedPermits = usedCapacity + pageCapacity, usedPermits + pagePermits
    remainingBytes = remainingBytes - pageBytes
  until count < limit or usedPermits == #records or remainingBytes <= 0
  return entries, records, usedCapacity, usedPermits
end

-- A selection accumulates the messages of one claim. It is also the claim's remaining budget.
local function newSelection(request, permits)
  return {
    entries = {}, records = {},
    capacity = request.limit, permits = permits, leaseSlots = Limit.MAX_CLAIMS_PER_LEASE, recordBytes = 0,
    blockedCount = 0,
  }
end

local function hasCapacity(selection)
  return selection.capacity > 0 and selection.leaseSlots > 0 and selection.recordBytes < MAX_READ_BYTES
end

-- Appends the results of selectClaimable to `selection`, and deducts them from its budget.
local function addToSelection(selection, entries, records, usedCapacity, usedPermits)
  if #records > 0 then
    selection.entries, selection.records = appendMessages(selection.entries, selection.records, entries, records)
  end
  selection.capacity, selection.permits, selection.leaseSlots =
    selection.capacity - usedCapacity, selection.permits - usedPermits, selection.leaseSlots - #records
end

local function addRecordBytes(selection, records)
  for i = 1, #records do
    selection.recordBytes = selection.recordBytes + #(records[i] or '')
  end
end
