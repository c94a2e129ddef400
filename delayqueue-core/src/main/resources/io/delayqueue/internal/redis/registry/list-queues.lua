-- Reads one page of the registry, the set of all queue codes.
-- Keys:      queues
-- Arguments: [1] the SSCAN cursor, 0 at the start.
-- Result:    the next cursor, 0 at the end; the queue codes.
-- On retry:  read-only.
return redis.call('SSCAN', KEY.queues, ARGV[1], 'COUNT', '500')
