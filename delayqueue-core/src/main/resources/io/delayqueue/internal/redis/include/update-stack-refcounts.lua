-- `stacks` stores each stack trace once: <fingerprint> maps to its text, and <fingerprint># to its reference count.

-- Adds `deltas` to the reference counts, stores new texts from `stackTraces`, and deletes those whose count reaches 0.
-- Both tables are keyed by fingerprint.
local function updateStackRefcounts(deltas, stackTraces)
  for fingerprint, delta in pairs(deltas) do
    if delta ~= 0 then
      if redis.call('HINCRBY', KEY.stacks, fingerprint .. '#', formatInt(delta)) <= 0 then
        redis.call('HDEL', KEY.stacks, fingerprint, fingerprint .. '#')
      elseif stackTraces[fingerprint] then
        redis.call('HSETNX', KEY.stacks, fingerprint, stackTraces[fingerprint])
      end
    end
  end
end
