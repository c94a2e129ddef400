--include read-clock

-- Returns the due time in epoch ms for a DueTimeKind and its `millis`. A delay is rounded up, so that no message is
-- delivered early. If `kind` is AT_OR_NOW and `millis` is in the past, the due time is `now`, and a second result is
-- `millis`: the originally requested time, which callers name `scheduledFor`.
local function resolveDueTime(kind, millis)
  if kind == DueTimeKind.AFTER then
    return millis > 0 and (preciseNow > now and now + 1 or now) + millis or now
  elseif kind == DueTimeKind.AT_OR_NOW and millis < now then
    return now, millis
  end
  return millis
end
