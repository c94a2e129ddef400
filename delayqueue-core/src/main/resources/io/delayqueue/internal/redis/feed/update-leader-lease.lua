-- Acquires, renews or releases the leader lease for forwarding a queue's expiry events. The leader publishes a checkpoint.
-- Keys:      lease
-- Arguments: [1] the instance's id  [2] the lease duration in ms, or 0 to release it
--            [3] the checkpoint channel  [4] the checkpoint
-- Result:    1, or 0 if another instance holds the lease.
-- On retry:  renews the lease and publishes the checkpoint again.
local instanceId, leaseMillis, channel, checkpoint = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local leaderId = redis.call('GET', KEY.lease)
if leaderId and leaderId ~= instanceId then
  -- A TTL above `leaseMillis` means that Redis's clock has moved backwards. An ACL may deny PTTL.
  if leaseMillis ~= '0' and (tonumber(redis.pcall('PTTL', KEY.lease)) or 0) > tonumber(leaseMillis) then
    redis.call('SET', KEY.lease, leaderId, 'PX', leaseMillis)
  end
  return 0
end
redis.call('PUBLISH', channel, checkpoint)
if leaseMillis == '0' then
  redis.call('DEL', KEY.lease)
else
  redis.call('SET', KEY.lease, instanceId, 'PX', leaseMillis)
end
return 1
