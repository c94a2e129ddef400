-- A transaction that times out leaves a mark on each message that it created, cancelled or replaced, so that an outcome
-- that arrives later can still be applied. Attribute.TRANSACTION_MARKS is byte 255, then each mark followed by byte 255.
-- A mark is one of the prefixes below and a transaction id. A marked message is in doubt.
--include cache-message-states
local CREATED_MARK, CANCELLED_MARK, REPLACED_MARK = '+', '-', '~'

-- Keeps a message in doubt for a cause that no outcome resolves.
local PERMANENT_MARK = '?'
local MAX_MARKS_BYTES = 1000

local function findMark(message, mark)
  return (message.attributes[Attribute.TRANSACTION_MARKS] or ''):find('\255' .. mark .. '\255', 1, true)
end

-- Sets `transaction-marks` in `meta`, without which an ifAbsent does not read the message that it keeps.
local function addMark(partition, message, mark)
  local marks = message.attributes[Attribute.TRANSACTION_MARKS]
  if not marks or #marks > MAX_MARKS_BYTES then
    marks = bit.band(message.flags, Flag.IN_DOUBT) == 0 and '\255' or '\255' .. PERMANENT_MARK .. '\255'
  end
  message.attributes[Attribute.TRANSACTION_MARKS] = findMark(message, mark) and marks or marks .. mark .. '\255'
  message.flags = bit.bor(message.flags, Flag.IN_DOUBT)
  if not partition.mayHaveMarks then
    partition.mayHaveMarks = true
    redis.call('HSET', KEY.meta, 'transaction-marks', '1')
  end
  return message
end

local function clearInDoubt(message)
  message.flags, message.attributes[Attribute.TRANSACTION_MARKS] = message.flags - bit.band(message.flags, Flag.IN_DOUBT), nil
end

-- Returns whether `message` had `mark`. Without its last mark, it is no longer in doubt.
local function removeMark(message, mark)
  local first, last = findMark(message, mark)
  if first then
    local marks = message.attributes[Attribute.TRANSACTION_MARKS]
    message.attributes[Attribute.TRANSACTION_MARKS] = marks:sub(1, first) .. marks:sub(last + 1)
    if first == 1 and last == #marks then
      clearInDoubt(message)
    end
  end
  return first ~= nil
end

-- Overwrites the record that getMessage returns for `id`. Its state, due time and position are unchanged.
local function updateMessage(cache, id, message)
  cache.records[id] = encodeRecord(message)
  if cache.states[id] == RUNNING_REPLACED then
    local dueTime = decodeReplacement(redis.call('HGET', KEY.successors, id))
    redis.call('HSET', KEY.successors, id, struct.pack('>d', dueTime) .. cache.records[id])
  else
    putRecord(cache.buffer, id, cache.records[id])
  end
end

-- For an ifAbsent that relies on the message of `id`: no late outcome may remove it. It stays in doubt.
local function dropMarks(cache, id)
  if cache.partition.mayHaveMarks == nil then
    cache.partition.mayHaveMarks = redis.call('HEXISTS', KEY.meta, 'transaction-marks') == 1
  end
  local message = cache.partition.mayHaveMarks and getMessage(cache, id)
  if message and message.attributes[Attribute.TRANSACTION_MARKS] then
    message.attributes[Attribute.TRANSACTION_MARKS] = nil
    updateMessage(cache, id, message)
  end
end
