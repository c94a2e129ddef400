-- Buffers writes to `waiting`, `messages`, `large`, `stacks` and the group keys, because one redis.call per message
-- would dominate a script's cost. Callers flush at least every 500 messages, to stay within the limit of `unpack`.
-- Keys include: large (sizes of large records)
--include add-waiting
--include find-large-records
--include update-stack-refcounts
--include buffer-group-writes
--include index-series

-- `waitingArgs` has the arguments of one ZADD to `waiting`, and `recordArgs` those of one HSET to `messages`.
-- `groupBuffer`, `seriesArgs`, `stackRefcountDeltas` and `stackTraces` are created on first use.
local function newWriteBuffer(partition)
  return {
    partition = partition,
    waitingArgs = { nil, nil }, waitingArgCount = 0, minScore = math.huge,
    recordArgs = { nil, nil }, recordArgCount = 0,
  }
end

local function putWaiting(buffer, id, score)
  local args, length = buffer.waitingArgs, buffer.waitingArgCount
  if score ~= buffer.lastScore then
    args[length + 1], buffer.lastScore = formatInt(score), score
    buffer.minScore = score < buffer.minScore and score or buffer.minScore
  else
    args[length + 1] = args[length - 1]
  end
  args[length + 2], buffer.waitingArgCount = id, length + 2
end

local function putRecord(buffer, id, record)
  local args, length = buffer.recordArgs, buffer.recordArgCount
  args[length + 1], args[length + 2], buffer.recordArgCount = id, record, length + 2
  if #record >= LARGE_RECORD_BYTES then
    buffer.partition.anyLargeOrStack = true
  end
end

-- Adds `delta` (1 or -1) to a stack trace's reference count. Does nothing if `fingerprint` is nil.
local function adjustStackRefcount(buffer, fingerprint, delta)
  if fingerprint then
    buffer.stackRefcountDeltas = buffer.stackRefcountDeltas or {}
    buffer.stackRefcountDeltas[fingerprint] = (buffer.stackRefcountDeltas[fingerprint] or 0) + delta
  end
end

-- Deletes records immediately, without buffering. Returns how many existed.
local function deleteRecords(buffer, ids)
  if hasLargeRecordsOrStacks(buffer.partition) then
    redis.call('ZREM', KEY.large, unpack(ids))
  end
  if buffer.partition.mayHaveSecondaries then
    redis.call('ZREM', KEY.secondary, unpack(ids))
  end
  removeSeriesIds(buffer.partition, ids)
  return redis.call('HDEL', KEY.messages, unpack(ids))
end

local function deleteWaitingMessages(buffer, ids)
  redis.call('ZREM', KEY.waiting, unpack(ids))
  deleteRecords(buffer, ids)
end

local function updateLargeIndex(recordArgs, argCount)
  local ids, zaddArgs, seenIds = {}, {}, {}
  -- In reverse, because HSET keeps the last record of a repeated id.
  for i = argCount - 1, 1, -2 do
    local id, recordBytes = recordArgs[i], #recordArgs[i + 1]
    ids[#ids + 1] = id
    if recordBytes >= LARGE_RECORD_BYTES and not seenIds[id] then
      local length = #zaddArgs
      zaddArgs[length + 1], zaddArgs[length + 2] = formatInt(recordBytes), id
    end
    seenIds[id] = true
  end
  redis.call('ZREM', KEY.large, unpack(ids))
  if #zaddArgs > 0 then
    redis.call('ZADD', KEY.large, unpack(zaddArgs))
  end
end

-- May also publish a wake-up if a buffered message is due within WAKEUP_HORIZON_MILLIS.
local function flushWriteBuffer(buffer)
  if buffer.recordArgCount > 0 then
    redis.call('HSET', KEY.messages, unpack(buffer.recordArgs, 1, buffer.recordArgCount))
    if hasLargeRecordsOrStacks(buffer.partition) then
      updateLargeIndex(buffer.recordArgs, buffer.recordArgCount)
    end
  end
  if buffer.waitingArgCount > 0 then
    addWaiting(buffer.waitingArgs, buffer.waitingArgCount, buffer.minScore)
  end
  if buffer.seriesArgs then
    flushSeriesIds(buffer)
  end
  if buffer.groupBuffer then
    flushGroupBuffer(buffer.groupBuffer)
    buffer.groupBuffer = nil
  end
  if buffer.stackRefcountDeltas then
    updateStackRefcounts(buffer.stackRefcountDeltas, buffer.stackTraces or {})
    buffer.stackRefcountDeltas = nil
  end
  buffer.waitingArgCount, buffer.recordArgCount, buffer.minScore, buffer.lastScore = 0, 0, math.huge, nil
end
