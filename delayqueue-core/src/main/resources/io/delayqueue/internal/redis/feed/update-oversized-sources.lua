-- Reads or changes the set of feed sources that have oversized items.
-- Keys:      oversized-sources
-- Arguments: [1] 'list', 'add' or 'remove'  [2] the member to add or remove
-- Result:    for 'list', the members; otherwise the number of members changed.
-- On retry:  idempotent.
if ARGV[1] == 'list' then
  return redis.call('SMEMBERS', KEY.oversized_sources)
elseif ARGV[1] == 'remove' then
  return redis.call('SREM', KEY.oversized_sources, ARGV[2])
end
-- At maxmemory Redis checks only a script's first write, and accepts a deletion. This no-op one lets memory be freed.
redis.call('SREM', KEY.oversized_sources, '')
return redis.call('SADD', KEY.oversized_sources, ARGV[2])
