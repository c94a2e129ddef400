-- Takes a batch from the right end of a list.
-- Keys:      leases, batches, oversized (items too large to return), list (the source)
-- Arguments: see include/feed/take-batch.lua.
-- Result:    see include/feed/take-batch.lua.
-- On retry:  returns the same batch, and renews its lease.
--include feed/take-batch
return takeBatch(ARGV, function(request)
  local items = collectItems({}, request.maxItems, function(offset, count)
    local chunk, values = {}, redis.call('LRANGE', KEY.list, -offset - count, -offset - 1)
    for i = 1, #values do
      chunk[i] = newItem(RAW_VALUE, now, values[#values + 1 - i])
    end
    return chunk
  end)
  if #items == 0 then
    return nil
  end
  local packedItems = storeBatch(request, request.batchName, items)
  redis.call('LTRIM', KEY.list, '0', -#items - 1)
  return packedItems
end)
