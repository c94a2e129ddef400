-- Sets the expiry time of leases to now plus the lease duration.
-- Keys:      meta, leases
-- Arguments: [6] the lease duration in ms. From [7]: the leases' tokens.
-- Result:    the tokens of the leases that no longer exist.
-- On retry:  extends them again.
--include open-partition
--include allow-writes-at-maxmemory
local _, rejection = openPartition()
if rejection then
  return rejection
end
allowWritesAtMaxmemory()
local oldExpiries = redis.call('ZMSCORE', KEY.leases, unpack(ARGV, 7))
local newExpiry, zaddArgs, lostTokens = formatInt(now + ARGV[6]), {}, {}
for i = 1, #oldExpiries do
  if oldExpiries[i] then
    local length = #zaddArgs
    zaddArgs[length + 1], zaddArgs[length + 2] = newExpiry, ARGV[6 + i]
  else
    lostTokens[#lostTokens + 1] = ARGV[6 + i]
  end
end
if #zaddArgs > 0 then
  redis.call('ZADD', KEY.leases, unpack(zaddArgs))
end
return lostTokens
