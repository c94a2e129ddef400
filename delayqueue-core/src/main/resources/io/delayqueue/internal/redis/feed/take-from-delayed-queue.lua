-- Takes a batch from an RDelayedQueue: the values that Redisson has moved to its deque, or otherwise its due elements.
-- Keys:      leases, batches, oversized (items too large to return), and the RDelayedQueue's list (destination deque),
--            sorted-set (elements by due time) and offers (a list of the same elements in insertion order)
-- Arguments: [1] to [7] see include/feed/take-batch.lua. [8] 1 to also take elements that are not yet due.
-- Result:    see include/feed/take-batch.lua.
-- On retry:  returns the same batch, and renews its lease.
--include feed/take-batch
-- LREM takes linear time, so this bounds the entries of `offers` that one call traverses.
local MAX_OFFERS_SEARCHED = 100000
-- An element that is not among this many first entries of `offers` is counted as a traversal of the whole list.
local LPOS_MAX_LENGTH = '500'

local function takeFromDeque(request)
  -- The deque has no due times, but its values were due no later than the first element of the sorted set.
  local firstScore = redis.call('ZRANGE', KEY.sorted_set, '0', '0', 'WITHSCORES')[2]
  local dueTime = math.max(0, math.min(now, tonumber(firstScore or now)))
  local items = collectItems({}, request.maxItems, function(offset, count)
    local chunk = {}
    for i, value in ipairs(redis.call('LRANGE', KEY.list, offset, offset + count - 1)) do
      chunk[i] = newItem(RAW_VALUE, dueTime, value)
    end
    return chunk
  end)
  local packedItems = storeBatch(request, request.batchName, items)
  redis.call('LTRIM', KEY.list, #items, '-1')
  return packedItems
end

-- With equal delays, the due elements are a prefix of `offers`, which one LTRIM removes. Returns the set of the items'
-- values that were not in that prefix.
local function trimOffersPrefix(items)
  local remainingValues, largestItemBytes, prefixLength = {}, 1, 0
  for _, item in ipairs(items) do
    remainingValues[item.value], largestItemBytes = true, math.max(largestItemBytes, #item.value)
  end
  local chunkSize = computeChunkSize(largestItemBytes)
  repeat
    local chunkStart = prefixLength
    for _, element in ipairs(redis.call('LRANGE', KEY.offers, prefixLength, prefixLength + chunkSize - 1)) do
      if not remainingValues[element] then
        break
      end
      remainingValues[element], prefixLength = nil, prefixLength + 1
    end
  until prefixLength < chunkStart + chunkSize
  redis.call('LTRIM', KEY.offers, prefixLength, '-1')
  return remainingValues
end

-- Removes as many of `items` from the RDelayedQueue as MAX_OFFERS_SEARCHED allows, and returns those.
local function removeElements(items)
  local offerCount, remainingValues = redis.call('LLEN', KEY.offers), trimOffersPrefix(items)
  local removedItems, searchedCount = {}, 0
  for _, item in ipairs(items) do
    if not remainingValues[item.value] then
      removedItems[#removedItems + 1] = item
    elseif searchedCount < MAX_OFFERS_SEARCHED then
      searchedCount = searchedCount + (redis.call('LPOS', KEY.offers, item.value, 'MAXLEN', LPOS_MAX_LENGTH) or offerCount)
      redis.call('LREM', KEY.offers, '1', item.value)
      removedItems[#removedItems + 1] = item
    end
  end
  redis.call('ZREM', KEY.sorted_set, unpack(getValues(removedItems)))
  return removedItems
end

-- Overwrites the batch with `removedItems` plus the first entries of `offers` up to `maxScore`, which need no search.
local function fillFromOffers(request, removedItems, maxScore)
  local items = collectItems(removedItems, request.maxItems, function(offset, count)
    local chunk, elements = {}, redis.call('LRANGE', KEY.offers, offset, offset + count - 1)
    local scores = #elements > 0 and redis.call('ZMSCORE', KEY.sorted_set, unpack(elements))
    for i, element in ipairs(elements) do
      local score = tonumber(scores[i] or NO_SCORE)
      if score > maxScore then
        break
      end
      chunk[i] = newItem(ELEMENT, score, element)
    end
    return chunk
  end)
  local packedItems = storeBatch(request, request.batchName, items)
  if #items > #removedItems then
    redis.call('LTRIM', KEY.offers, #items - #removedItems, '-1')
    redis.call('ZREM', KEY.sorted_set, unpack(getValues(items), #removedItems + 1))
  end
  return packedItems
end

return takeBatch(ARGV, function(request)
  if redis.call('LLEN', KEY.list) > 0 then
    return takeFromDeque(request)
  end
  local maxScore = ARGV[8] == '1' and math.huge or now
  local items, firstScore = collectDueItems(request.maxItems, ELEMENT, maxScore, function(firstRank, lastRank)
    return redis.call('ZRANGE', KEY.sorted_set, firstRank, lastRank, 'WITHSCORES')
  end)
  if #items == 0 then
    return nil, firstScore
  end
  local packedItems = storeBatch(request, request.batchName, items)
  local removedItems = removeElements(items)
  return #removedItems == #items and packedItems or fillFromOffers(request, removedItems, maxScore)
end)
