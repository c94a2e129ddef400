--include read-blocked
local anyBlockedMessage = nil

-- Returns the due time that a waiting message had before it was blocked, or `waitingDueTime` if it is not blocked.
local function getOriginalDueTime(key, waitingDueTime)
  if anyBlockedMessage == nil then
    anyBlockedMessage = redis.call('EXISTS', KEY.blocked) == 1
  end
  local entry = anyBlockedMessage and findBlockedEntry(key, waitingDueTime)
  return entry and entry.dueTime or waitingDueTime
end
