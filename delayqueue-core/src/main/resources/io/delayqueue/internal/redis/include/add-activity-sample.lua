-- The field `samples` of `meta` begins with a header: the time of its last update, and the totals of done and failed
-- attempts at that time. One sample follows for each 30 s interval with attempts or lag: its start time, the done and
-- failed attempts, and the maximum lag in ms.
--include read-clock
local HEADER_FORMAT, HEADER_BYTES, SAMPLE_FORMAT, SAMPLE_BYTES = '>ddd', 24, '>dI4I4f', 20

-- `doneCount` and `failedCount` are the current totals. Returns `samples` with their increase added to the current
-- interval and with expired samples removed, or nil if there is nothing to add.
local function addActivitySample(samples, doneCount, failedCount, lagMillis)
  local header = struct.pack(HEADER_FORMAT, now, doneCount, failedCount)
  if not samples then
    return header
  end
  local _, previousDone, previousFailed = struct.unpack(HEADER_FORMAT, samples)
  if doneCount == previousDone and failedCount == previousFailed and lagMillis == 0 then
    return nil
  end
  doneCount, failedCount = math.max(0, doneCount - previousDone), math.max(0, failedCount - previousFailed)
  local intervalStart, startOffset, endOffset = now - now % Limit.SAMPLE_INTERVAL_MILLIS, HEADER_BYTES + 1, #samples + 1
  while startOffset < endOffset
    and struct.unpack(SAMPLE_FORMAT, samples, startOffset) <= intervalStart - Limit.SAMPLE_RETENTION_MILLIS do
    startOffset = startOffset + SAMPLE_BYTES
  end
  -- Merges the current interval's sample, and any later ones, which exist after Redis's clock has moved backwards.
  while startOffset < endOffset and struct.unpack(SAMPLE_FORMAT, samples, endOffset - SAMPLE_BYTES) >= intervalStart do
    endOffset = endOffset - SAMPLE_BYTES
    local _, sampleDone, sampleFailed, sampleLag = struct.unpack(SAMPLE_FORMAT, samples, endOffset)
    doneCount, failedCount, lagMillis = doneCount + sampleDone, failedCount + sampleFailed, math.max(lagMillis, sampleLag)
  end
  return header .. samples:sub(startOffset, endOffset - 1)
    .. struct.pack(SAMPLE_FORMAT, intervalStart, doneCount, failedCount, lagMillis)
end
