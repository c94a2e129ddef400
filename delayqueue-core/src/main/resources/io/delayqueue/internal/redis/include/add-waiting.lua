--include limits
--include publish-wakeup
--include read-clock

-- Adds the scores and ids in zaddArgs[1..argCount] to `waiting`. `minScore` is the lowest of the scores. If that is within
-- WAKEUP_HORIZON_MILLIS, it may also publish a wake-up.
local function addWaiting(zaddArgs, argCount, minScore)
  local isDueSoon = minScore < now + WAKEUP_HORIZON_MILLIS
  local firstScore = isDueSoon and redis.call('ZRANGE', KEY.waiting, '0', '0', 'WITHSCORES')[2]
  redis.call('ZADD', KEY.waiting, unpack(zaddArgs, 1, argCount))
  if isDueSoon then
    publishWakeupIfNeeded(not firstScore or minScore < tonumber(firstScore), minScore, false)
  end
end
