-- Reads a queue's partition count, without creating the queue.
-- Keys:      meta of partition 0
-- Arguments: none.
-- Result:    the number of partitions, or 0 if the queue does not exist.
-- On retry:  read-only.
return tonumber(redis.call('HGET', KEY.meta, 'partitions')) or 0
