-- Takes a batch of due members from a sorted set. If none is due, takes those scored over 100 years ahead, which the
-- feed rejects as invalid.
-- Keys:      leases, batches, oversized (items too large to return), sorted-set (the source)
-- Arguments: see include/feed/take-batch.lua.
-- Result:    see include/feed/take-batch.lua.
-- On retry:  returns the same batch, and renews its lease.
--include feed/take-batch
-- 100 years plus one day, so that the score is also over the limit by the JVM's clock.
local INVALID_DELAY_MILLIS = 36526 * 86400000

return takeBatch(ARGV, function(request)
  local items, firstScore = collectDueItems(request.maxItems, RAW_VALUE, now, function(firstRank, lastRank)
    return redis.call('ZRANGE', KEY.sorted_set, firstRank, lastRank, 'WITHSCORES')
  end)
  if #items == 0 and firstScore then
    items = collectDueItems(request.maxItems, RAW_VALUE, math.huge, function(firstRank, lastRank)
      local minScore = formatInt(now + INVALID_DELAY_MILLIS)
      return redis.call('ZRANGEBYSCORE', KEY.sorted_set, minScore, '+inf', 'WITHSCORES',
        'LIMIT', firstRank, lastRank - firstRank + 1)
    end)
  end
  if #items == 0 then
    return nil, firstScore
  end
  local packedItems = storeBatch(request, request.batchName, items)
  redis.call('ZREM', KEY.sorted_set, unpack(getValues(items)))
  return packedItems
end)
