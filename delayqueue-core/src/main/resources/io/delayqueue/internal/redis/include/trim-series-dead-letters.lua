-- Bounds the dead letters of a series (recurring message), which can add one for each run indefinitely.
-- Keys include: dead-ids (dead-letter keys by id)
--include remove-dead-letters

-- The value of bits 2 and 3 of a rule's first byte for Missed.ALL; see RecurrenceRuleCodec.
local MISFIRE_POLICY_ALL = 2

-- Whether the death of the message of `key` trims the dead letters of its id. That of a replay does not: it only restores
-- its own dead letter, and its rule may be outdated.
local function trimsDeadLetters(key, attributes)
  return attributes[Attribute.RULE] and bit.band(attributes[Attribute.RULE]:byte(1) or 0, 12) ~= 4 * MISFIRE_POLICY_ALL
    and not key:find('\255replay-', 1, true)
end

-- Removes the oldest dead letters beyond the limit for the id of each of `keys`. A larger excess, as from an earlier
-- version, takes several failures to remove. Call it after buffered stack trace references have been flushed.
local function trimSeriesDeadLetters(keys)
  for _, key in ipairs(keys) do
    local id = key:match('^[^\255]*')
    local lowerBound, upperBound = '(' .. id .. '\255', '(' .. id .. '\255\255'
    local excessCount = redis.call('ZLEXCOUNT', KEY.dead_ids, lowerBound, upperBound) - Limit.MAX_SERIES_DEAD_LETTERS
    if excessCount > 0 then
      removeDeadLetters(redis.call('ZRANGE', KEY.dead_ids, lowerBound, upperBound,
        'BYLEX', 'LIMIT', '0', formatInt(math.min(excessCount, Limit.MAX_TRIMMED_DEAD_LETTERS))))
    end
  end
end
