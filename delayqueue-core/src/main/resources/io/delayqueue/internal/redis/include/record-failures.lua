-- The failure log has an entry with the error for each failed occurrence of a recurring message, also for a dead-lettered
-- one. It is a second log in `history`, and counts towards its size limit. It may take only a fraction of that, so
-- errors cannot evict most of the main log.
--include record-history

local FAILURE_LOG_PREFIX, FAILURE_LOG_SIZE_DIVISOR = 'failure-', 16

-- `history` is the state of the main log, which has the limits.
local function readFailureLogState(history)
  local failureLog = readHistoryState(FAILURE_LOG_PREFIX)
  failureLog.maxBytes = math.floor(history.maxBytes / FAILURE_LOG_SIZE_DIVISOR)
  return failureLog
end

-- Appends as many of the last of `entries` as fit, because a field that exceeds the limit would evict itself too.
local function recordFailures(entries)
  local history = readHistoryState('')
  local failureLog, firstIndex, entryBytes = readFailureLogState(history), #entries + 1, 0
  while firstIndex > 1 and entryBytes + estimateFieldBytes(entries[firstIndex - 1]) <= failureLog.maxBytes do
    firstIndex, entryBytes = firstIndex - 1, entryBytes + estimateFieldBytes(entries[firstIndex - 1])
  end
  if entryBytes > 0 then
    local mainLogBytes = history.usedBytes - failureLog.usedBytes
    appendEntries(failureLog, table.concat(entries, '', firstIndex))
    history.usedBytes = mainLogBytes + failureLog.usedBytes
    evictOldestFields(history)
    saveHistoryState(history)
  end
end

-- As evictOldestFields, for the failure log. The caller saves `history`, the state of the main log.
local function evictOldestFailures(history, cutoffTime)
  local failureLog = readFailureLogState(history)
  local mainLogBytes = history.usedBytes - failureLog.usedBytes
  local isComplete = evictOldestFields(failureLog, cutoffTime)
  history.usedBytes = mainLogBytes + failureLog.usedBytes
  if failureLog.exists then
    saveHistoryState(failureLog)
  end
  return isComplete
end
