-- Reads `leases` by rank, in order of expiry time and token.
--include find-rank

-- Returns the tokens and expiry times of the leases from `firstRank` to `lastRank`.
local function readLeaseRange(firstRank, lastRank)
  return redis.call('ZRANGE', KEY.leases, firstRank, lastRank, 'WITHSCORES')
end

-- Returns the number of leases before (`expiry`, `token`).
local function findLeaseRank(expiry, token)
  return findRank(expiry, token, function(bound)
    return redis.call('ZCOUNT', KEY.leases, '-inf', bound)
  end, readLeaseRange)
end
