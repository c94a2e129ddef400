-- Takes a batch from a feed's source. Its items stay in `batches`, under a lease, until the owner acknowledges that the
-- engine has stored them. A member of `leases` is a batch name followed by an owner; all batch names have one length.
-- Arguments: [1] the owner  [2] the name for a new batch  [3] the name of a batch to acknowledge, or empty
--            [4] the maximum number of items  [5] the lease duration in ms
--            [6] 1 if batches must enter the engine in order  [7] the maximum size of an item in the reply, in bytes
-- Result:    {batch name, packed items, lease expiry time, 1 if the owner already had this batch}; or, without a batch,
--            {'', Redis's time, expiry time of another owner's lease or 0, the source's first score or empty}.
--            Both end with one more element: 1 if `oversized` has items, otherwise 0.
--include read-clock
--include feed/collect-items
local MAX_LEASE_MILLIS = 10000
local MAX_LEASE_RANK = '255'
-- An item's id is its batch name and a number. Starting at 1000 gives every number four digits, so the ids sort.
local FIRST_ITEM_NUMBER = 1000
-- For an item with no due time. The feed treats a negative score as invalid, and never delivers the item as a message.
local NO_SCORE = -1

local function parseRequest(arguments)
  return {
    owner = arguments[1],
    batchName = arguments[2],
    acknowledgedBatch = arguments[3],
    maxItems = tonumber(arguments[4]),
    leaseExpiry = now + arguments[5],
    isOrdered = arguments[6] == '1',
    maxItemBytes = tonumber(arguments[7]),
  }
end

-- Stores and leases a batch, and returns it packed. An item over `maxItemBytes` could exhaust the owner's heap, so it
-- goes to `oversized`, and the batch gets a placeholder. Call this before removing the items from their source,
-- because Redis does not roll back a failed script.
local function storeBatch(request, batchName, items)
  local batchItems = {}
  for i, item in ipairs(items) do
    batchItems[i] = item
    if #item.value > request.maxItemBytes then
      redis.call('HSET', KEY.oversized, batchName .. '-' .. (FIRST_ITEM_NUMBER + i - 1), item.value)
      batchItems[i] = newItem(OVERSIZED, NO_SCORE, formatInt(#item.value) .. ' bytes')
    end
  end
  local packedItems = packItems(batchItems)
  redis.call('ZADD', KEY.leases, formatInt(request.leaseExpiry), batchName .. request.owner)
  redis.call('HSET', KEY.batches, batchName, packedItems)
  return packedItems
end

-- Leases an existing batch to the request's owner, and returns it packed, or false if it is missing. The new lease is
-- added before the old one is removed: while its Cluster slot migrates, a key that became empty cannot be recreated.
local function reacquireLease(request, oldLease, batchName)
  local packedItems = redis.call('HGET', KEY.batches, batchName)
  if packedItems and #packedItems > request.maxItemBytes then
    packedItems = storeBatch(request, batchName, unpackItems(packedItems))
  elseif packedItems then
    redis.call('ZADD', KEY.leases, formatInt(request.leaseExpiry), batchName .. request.owner)
  end
  if not packedItems or oldLease ~= batchName .. request.owner then
    redis.call('ZREM', KEY.leases, oldLease)
  end
  return packedItems
end

-- Returns the script's result for a batch that the owner already has, or whose lease has expired. If there is none,
-- returns nil and the earliest expiry time among other owners' leases.
local function takeExistingBatch(request)
  local leases, busyUntil = redis.call('ZRANGE', KEY.leases, '0', MAX_LEASE_RANK, 'WITHSCORES'), nil
  for i = 1, #leases, 2 do
    local batchName, expiry = leases[i]:sub(1, #request.batchName), tonumber(leases[i + 1])
    local isOwner = leases[i] == batchName .. request.owner
    if isOwner or expiry <= now then
      local packedItems = reacquireLease(request, leases[i], batchName)
      if packedItems then
        return { batchName, packedItems, request.leaseExpiry, isOwner and 1 or 0 }
      end
    else
      if expiry > now + MAX_LEASE_MILLIS then
        -- Redis's clock has moved backwards.
        expiry = request.leaseExpiry
        redis.call('ZADD', KEY.leases, formatInt(expiry), leases[i])
      end
      busyUntil = busyUntil or expiry
    end
  end
  return nil, busyUntil
end

-- `takeNewBatch(request)` must store a new batch and return it packed, or return nil and the source's first score, if any.
local function executeRequest(request, takeNewBatch)
  -- A no-op write that fails at maxmemory. The engine would reject the items too, so they stay in their source.
  local probeReply = request.isOrdered and redis.pcall('ZADD', KEY.leases, 'XX', '0', '')
  -- An unordered request comes from application code that pulls items. It always starts with this deletion, so that it
  -- also works at maxmemory, where Redis checks only a script's first write and accepts a deletion.
  if (request.acknowledgedBatch ~= '' or not request.isOrdered)
    and redis.call('ZREM', KEY.leases, request.acknowledgedBatch .. request.owner) == 1 then
    redis.call('HDEL', KEY.batches, request.acknowledgedBatch)
  end
  if type(probeReply) == 'table' then
    return probeReply
  elseif request.maxItems == 0 then
    return { '', now, 0, '' }
  end

  local existingBatch, busyUntil = takeExistingBatch(request)
  if existingBatch then
    return existingBatch
  elseif request.isOrdered and busyUntil then
    return { '', now, busyUntil, '' }
  end
  local packedItems, firstScore = takeNewBatch(request)
  return packedItems and { request.batchName, packedItems, request.leaseExpiry, 0 }
    or { '', now, busyUntil or 0, firstScore or '' }
end

-- Returns the script's result. See executeRequest for `takeNewBatch`.
local function takeBatch(arguments, takeNewBatch)
  local result = executeRequest(parseRequest(arguments), takeNewBatch)
  if not result.err then
    result[#result + 1] = redis.call('EXISTS', KEY.oversized)
  end
  return result
end
