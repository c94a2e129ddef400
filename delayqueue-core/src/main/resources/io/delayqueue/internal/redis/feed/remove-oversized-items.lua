-- Deletes oversized items of a source.
-- Keys:      oversized (items too large to return, by id)
-- Arguments: the ids, if any.
-- Result:    the number of remaining items.
-- On retry:  idempotent.
for _, id in ipairs(ARGV) do
  redis.call('HDEL', KEY.oversized, id)
end
return redis.call('HLEN', KEY.oversized)
