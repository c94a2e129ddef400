-- Finds the ids that a message or a dead letter of this partition has.
-- Keys:      meta, messages, held (uncommitted changes by id), dead-ids (dead-letter keys by id)
-- Arguments: the ids.
-- Result:    the number of steps that have moved messages out of this partition; the ids that are stored.
-- On retry:  read-only.

-- The caller deletes data on this result. A demoted master, which may be stale, rejects this no-op write.
redis.call('HDEL', KEY.meta, '')
local storedIds = {}
for _, id in ipairs(ARGV) do
  -- A message that is being moved here is held. A dead letter's key is the id, byte 255 and digits.
  if redis.call('HEXISTS', KEY.messages, id) == 1 or redis.call('HEXISTS', KEY.held, id) == 1
    or redis.call('ZLEXCOUNT', KEY.dead_ids, '(' .. id .. '\255', '(' .. id .. '\255\255') > 0 then
    storedIds[#storedIds + 1] = id
  end
end
return { tonumber(redis.call('HGET', KEY.meta, 'moved')) or 0, storedIds }
