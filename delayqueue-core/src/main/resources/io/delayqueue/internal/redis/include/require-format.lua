-- Upgrades the partition to `format`, before a script stores something that needs it. A library version that would
-- misread the data rejects that format.
-- Format.MESSAGE_OPTIONS is needed for a message with options (a recurrence rule, group, expiry or maxWait), and for a claim
-- with a default expiry or dead-letter callbacks. It turns off the fast paths that assume none of those.
local function requireFormat(partition, format)
  if partition.format < format then
    partition.format, partition.mayHaveMessageOptions = format, true
    redis.call('HSET', KEY.meta, 'format', format)
  end
end
