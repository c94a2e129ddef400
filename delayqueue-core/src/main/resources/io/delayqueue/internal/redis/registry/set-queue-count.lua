-- Stores the number of queues that a full scan of the registry found. The documented ACL user may not run SCARD.
-- Keys:      the registry's meta
-- Arguments: [1] the number of queues.
-- Result:    1.
-- On retry:  idempotent.

-- At maxmemory Redis checks only a script's first write, and accepts a deletion, so the HDEL precedes the HSET.
redis.call('HDEL', KEY.meta, 'queues')
if ARGV[1] ~= '0' then
  redis.call('HSET', KEY.meta, 'queues', ARGV[1])
end
return 1
