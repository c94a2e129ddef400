-- `dead-errors` stores a dead letter's error separately from its record, so that a text search reads no payloads.
--include decode-record

-- Splits a value of `dead-errors` into the error and the fingerprint of its stack trace in `stacks`, if it has one.
local function parseDeadError(value)
  local separatorIndex = value:find(END_OF_ERROR, 1, true)
  if separatorIndex then
    return value:sub(1, separatorIndex - 1), value:sub(separatorIndex + #END_OF_ERROR)
  end
  return value
end
