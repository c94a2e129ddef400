-- Keys include: dead (dead-letter keys by time), dead-ids (dead-letter keys by id)
--include parse-dead-error
--include update-stack-refcounts

local function removeDeadLetters(keys)
  local refcountDeltas = {}
  for _, value in ipairs(redis.call('HMGET', KEY.dead_errors, unpack(keys))) do
    local _, fingerprint = parseDeadError(value or '')
    if fingerprint then
      refcountDeltas[fingerprint] = (refcountDeltas[fingerprint] or 0) - 1
    end
  end
  redis.call('ZREM', KEY.dead, unpack(keys))
  redis.call('ZREM', KEY.dead_ids, unpack(keys))
  redis.call('HDEL', KEY.dead_records, unpack(keys))
  redis.call('HDEL', KEY.dead_errors, unpack(keys))
  updateStackRefcounts(refcountDeltas, {})
end
