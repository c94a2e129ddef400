-- Every script that includes this file takes these arguments first:
-- [1] the layout epoch that the caller knows   [2] the wake-up channel   [3] the partition's hash tag
-- [4] '@' and the client id, or empty
-- [5] the IdempotencyToken's sequence and oldestUnacknowledged (doubles), or empty
--include read-clock

-- Returns the partition's state from `meta`, or nil and the reply that rejects the request: a status that says why,
-- or an empty result for pipelined writes whose predecessor has not been executed.
-- `savedResult` is set if this request is a retry of one that has been executed. For pipelined writes it has the
-- outcomes from the request's first write to the client's last, and `retainedOutcomes` has those to keep before them.
-- `mayHaveMessageOptions` is false until requireFormat is called. Scripts then skip groups, recurrence, expiry
-- and callbacks. `hasLargeHeldRecords` is set while a held change (a transaction's prepared, uncommitted write) has a
-- large record.
-- See index-secondary-keys.lua for `secondaryState` and `mayHaveSecondaries`, and index-series.lua for `seriesScan`.
-- Optional arguments name further fields of `meta`, whose values follow the second result.
local function openPartition(...)
  local meta = redis.call('HMGET', KEY.meta, 'format', 'epoch', 'largest', 'large-held', ARGV[4], 'secondary', 'series-scan', ...)
  local format, idempotencyRecord, savedResult = tonumber(meta[1]), meta[5], nil
  if not meta[1] then
    return nil, redis.status_reply('unopened')
  elseif not format or format > Format.NEWEST then
    return nil, redis.status_reply('format ' .. meta[1])
  end
  local sequence, oldestUnacknowledged, retainedOutcomes
  if ARGV[5] ~= '' then
    sequence, oldestUnacknowledged = struct.unpack('>dd', ARGV[5])
    local lastSequence = idempotencyRecord and struct.unpack('>d', idempotencyRecord) or 0
    if oldestUnacknowledged == 0 then
      if sequence < lastSequence then
        return nil, redis.status_reply('late')
      end
      savedResult = sequence == lastSequence and idempotencyRecord:sub(17) or nil
    elseif sequence <= lastSequence then
      local outcomeIndex = #idempotencyRecord - (lastSequence - sequence)
      if outcomeIndex < 17 then
        return nil, redis.status_reply('late')
      end
      retainedOutcomes, savedResult = idempotencyRecord:sub(17, outcomeIndex - 1), idempotencyRecord:sub(outcomeIndex)
    elseif sequence == oldestUnacknowledged then
      retainedOutcomes = ''
    elseif sequence == lastSequence + 1 then
      retainedOutcomes = idempotencyRecord:sub(math.max(17, #idempotencyRecord - (lastSequence - oldestUnacknowledged)))
    else
      return nil, ''
    end
  end
  if not savedResult and meta[2] ~= ARGV[1] and tonumber(meta[2]) > tonumber(ARGV[1]) then
    return nil, redis.status_reply('fenced ' .. meta[2])
  end
  return {
    format = format,
    mayHaveMessageOptions = format > Format.OLDEST,
    maxUnindexedBytes = meta[3],
    hasLargeHeldRecords = meta[4],
    secondaryState = meta[6],
    mayHaveSecondaries = meta[6] ~= 'none',
    seriesScan = meta[7],
    isKnownClient = idempotencyRecord,
    savedResult = savedResult,
    sequence = sequence,
    retainedOutcomes = retainedOutcomes,
  }, nil, unpack(meta, 8)
end
