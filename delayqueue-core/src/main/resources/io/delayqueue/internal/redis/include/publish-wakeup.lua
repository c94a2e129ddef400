--include read-clock

-- Makes this partition's consumers poll: now, or at the time in the optional `suffix`.
-- If an ACL denies the channel, queue/publish-probe.lua keeps them polling.
local function publishWakeup(suffix)
  redis.pcall('PUBLISH', ARGV[2], ARGV[3] .. (suffix or ''))
end

-- For a write whose earliest `dueTime` is within WAKEUP_HORIZON_MILLIS. Consumers know when the first message is due, so
-- they need a wake-up only if this one `isFirst`, or if it may fill a batch: a claim that waits for more messages sets
-- `batch-waiting` in `meta`. The wake-up for an ungrouped message saves them a poll: it has Redis's time and the wait
-- until the due time, both in microseconds.
local function publishWakeupIfNeeded(isFirst, dueTime, isGrouped)
  -- A consumer that waits for a batch polls at least once a second.
  local BATCH_HORIZON_MILLIS = 1500
  if isFirst and not isGrouped then
    publishWakeup(string.format(' %.0f %.0f', preciseNow * 1000, math.ceil(math.max(0, dueTime - preciseNow) * 1000)))
  elseif isFirst or (dueTime < now + BATCH_HORIZON_MILLIS and redis.call('HDEL', KEY.meta, 'batch-waiting') == 1) then
    publishWakeup()
  end
end
