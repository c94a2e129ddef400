-- Redis's time in epoch ms, read once per script: `preciseNow` has the fraction, and `now` is rounded down.
-- Every time in these scripts is in epoch ms unless its name or comment gives another unit.
local redisTime = redis.call('TIME')
local preciseNow = redisTime[1] * 1000 + redisTime[2] / 1000
local now = preciseNow - preciseNow % 1

-- Lua's default conversion keeps only 14 digits, and some servers write round numbers with an exponent.
local function formatInt(number)
  return string.format('%.0f', number)
end
