-- Removes the entry that makes a consumer count as live while its instance is. See include/list-live-consumers.lua.
-- Keys:      consumers
-- Arguments: [6] the consumer's name, '@' and its instance's id.
-- Result:    the number of entries removed.
-- On retry:  idempotent.
return redis.call('ZREM', KEY.consumers, ARGV[6])
