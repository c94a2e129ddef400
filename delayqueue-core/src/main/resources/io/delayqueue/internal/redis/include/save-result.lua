-- Each client has an idempotency record in `meta`, under '@' and its id: the sequence number and time of its last
-- request (doubles), then that request's result. For pipelined writes these are the number of the last write, and
-- the outcomes from the oldest unacknowledged write to that one.
--include read-clock

-- Saves and returns `result`. A retry must call it too, because WAIT covers only the writes of its own connection.
-- If `mayFail`, it returns nil instead of raising an error when Redis rejects the write at maxmemory.
local function saveResult(partition, result, mayFail)
  if not partition.isKnownClient then
    -- Each new client samples 16 fields and deletes the records of idle clients, which bounds their number.
    local IDLE_TIMEOUT_MILLIS = 3600000
    local sample = redis.call('HRANDFIELD', KEY.meta, '16', 'WITHVALUES')
    for i = 1, #sample, 2 do
      if sample[i]:sub(1, 1) == '@' and math.abs(now - struct.unpack('>d', sample[i + 1], 9)) > IDLE_TIMEOUT_MILLIS then
        redis.call('HDEL', KEY.meta, sample[i])
      end
    end
  end
  local record = partition.retainedOutcomes
    and struct.pack('>dd', partition.sequence + #result - 1, now) .. partition.retainedOutcomes .. result
    or struct.pack('>dd', partition.sequence, now) .. result
  if mayFail then
    return type(redis.pcall('HSET', KEY.meta, ARGV[4], record)) ~= 'table' and result or nil
  end
  redis.call('HSET', KEY.meta, ARGV[4], record)
  return result
end
