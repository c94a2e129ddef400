-- Queries over the grouped and ungrouped waiting messages. A paused series is never due.
--include decode-waiting-score

-- Counts the messages that are due at or before `time`.
local function countDueBy(partition, time)
  local groupedCount = partition.mayHaveMessageOptions
    and redis.call('ZCOUNT', KEY.waiting, formatInt(GROUP_SCORE_OFFSET), formatInt(GROUP_SCORE_OFFSET + time))
  return redis.call('ZCOUNT', KEY.waiting, '-inf', formatInt(time)) + (groupedCount or 0)
end

-- Returns the `batch-wait` of a recent claim that left due messages waiting for their batch to fill, or 0. The field has
-- that duration and the time of the claim. Consumers poll every second, so it lapses only after they stop deferring.
local function getRecentBatchWait()
  local packedWait = redis.call('HGET', KEY.meta, 'batch-wait')
  if not packedWait then
    return 0
  end
  local waitMillis, deferredAt = struct.unpack('>dd', packedWait)
  return now <= deferredAt + waitMillis + 15000 and waitMillis or 0
end

-- Returns nil if no message is waiting, other than paused series.
local function getEarliestDueTime(partition)
  local earliestDueTime
  for band = UNGROUPED_BAND, partition.mayHaveMessageOptions and GROUPED_BAND or UNGROUPED_BAND do
    local firstScore = redis.call('ZRANGE', KEY.waiting, band == UNGROUPED_BAND and '-inf' or formatInt(band * BAND_WIDTH),
      '(' .. formatInt((band + 1) * BAND_WIDTH), 'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')[2]
    earliestDueTime = firstScore and math.min(decodeWaitingScore(firstScore), earliestDueTime or math.huge) or earliestDueTime
  end
  return earliestDueTime
end

-- Returns for how long the first message has been due, beyond the time that it may wait for its batch.
local function getLagMillis(partition)
  local overdueMillis = now - (getEarliestDueTime(partition) or now)
  return overdueMillis > 0 and math.max(0, overdueMillis - getRecentBatchWait()) or 0
end
