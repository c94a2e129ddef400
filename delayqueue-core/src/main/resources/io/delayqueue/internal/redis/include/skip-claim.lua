-- Ends a claim after one command if no ungrouped message is due at the consumer's estimate of Redis's time. That is the
-- result for all but one of the idle consumers that poll when a message becomes due. The reply has the estimate as its time.
--include decode-waiting-score

-- Returns the earliest due time of an ungrouped message, or math.huge if there is none.
local function readFirstDueTime()
  local firstScore = tonumber(redis.call('ZRANGE', KEY.waiting, '0', '0', 'WITHSCORES')[2]) or GROUP_SCORE_OFFSET
  return firstScore < GROUP_SCORE_OFFSET and firstScore or math.huge
end

local initialDueTime = #ARGV == 8 and ARGV[8] ~= '' and readFirstDueTime()
if initialDueTime then
  -- An estimate can be slightly early, and the full claim then returns the exact wait.
  local TOLERANCE_MICROS = 1000
  local waitMicros = initialDueTime * 1000 - ARGV[8]
  if waitMicros > TOLERANCE_MICROS then
    return { tonumber(ARGV[8]), waitMicros < math.huge and waitMicros or -1, 0, '', '', {} }
  end
end
