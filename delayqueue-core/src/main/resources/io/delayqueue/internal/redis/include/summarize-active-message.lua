-- Keys include: successors (pending replacements of running messages)
--include build-summary-row
--include find-held-targets
--include is-one-off-run
--include get-original-due-time

-- Returns the summary row of a waiting or running message, and a function that reads its record.
-- The ref 'timer' denotes the message that is stored under the id itself, with no suffix.
-- A blocked message has its original due time, and a note for the cause unless it has another.
local function summarizeActiveMessage(budget, key, state, dueTime)
  local function readRecord()
    return redis.call('HGET', KEY.messages, key)
  end
  local ref = key:byte(-1) == 255 and 'in-doubt' or isOneOffRun(key) and key:match('\255(.*)')
    or key:find('\255') and 'callback-' .. key:match('\255(.*)') or 'timer'
  local originalDueTime = state == 'WAITING' and getOriginalDueTime(key, dueTime) or dueTime
  local row = buildSummaryRow(budget, key, state, ref, originalDueTime, redis.call('HSTRLEN', KEY.messages, key), readRecord)
  if originalDueTime ~= dueTime and row[4] == '' then
    row[4] = findHeldTargets({ key }, 1, 1, 1, false)[key] and 'BLOCKED_BY_HOLD' or 'BLOCKED'
  elseif state == 'RUNNING' then
    local replacementBytes = redis.call('HSTRLEN', KEY.successors, key)
    row[4] = replacementBytes == 0 and row[4] or replacementBytes == 1 and 'CANCELLED' or 'REPLACED'
  end
  return row, readRecord
end
