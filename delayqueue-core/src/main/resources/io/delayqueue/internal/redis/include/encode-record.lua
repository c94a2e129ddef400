--include decode-record

-- Encodes `message` as a record: a head (the metadata), then the body (user headers and payload). Uses the shortest
-- head that can represent it. Options are the attributes that a caller sets: recurrence rule, group, expiry and
-- maxWait. `extraLostLeases` counts consecutive expired leases after the first, which is a bit in `flags`.
local function encodeRecord(message)
  local packedAttributes, hasOptions = '', false
  for tag = 1, Attribute.LAST_OPTION do
    local value = message.attributes[tag]
    if value then
      packedAttributes, hasOptions =
        packedAttributes .. struct.pack('>BI2c0', tag, #value, value), tag >= Attribute.FIRST_OPTION
    end
  end
  local body = message.record:sub(message.bodyOffset)
  if message.flags + message.attempts + message.failedAt == 0 and (hasOptions or packedAttributes == '') then
    return (hasOptions and struct.pack('>BI2c0', RecordType.WITH_OPTIONS, #packedAttributes, packedAttributes)
      or string.char(RecordType.PLAIN)) .. body
  end
  local errorField = packedAttributes == '' and message.error or message.error .. END_OF_ERROR .. packedAttributes
  return string.char(RecordType.WITH_ATTEMPTS) .. struct.pack(ATTEMPTS_FORMAT, message.flags, message.extraLostLeases,
    message.attempts, message.failures, message.failedAt, #errorField, errorField) .. body
end

-- Returns `record` with an attribute that it does not have yet. If that sorts first, the head is not decoded.
local function addAttribute(record, tag, value)
  local recordType, lengthHigh, lengthLow, firstTag = record:byte(1, 4)
  if recordType == RecordType.WITH_OPTIONS and firstTag and tag < firstTag then
    return struct.pack('>BI2BI2', recordType, 256 * lengthHigh + lengthLow + 3 + #value, tag, #value) .. value .. record:sub(4)
  end
  local message = decodeRecord(record)
  message.attributes[tag] = value
  return encodeRecord(message)
end

-- Returns `record` with a new `recurrenceState`, or nil unless its head has exactly a rule and a recurrence state. This
-- is several times faster than decodeRecord and encodeRecord.
local function replaceRecurrenceState(record, recurrenceState)
  if #record < 6 or not startsWithRule(record) then
    return nil
  end
  local attributeBytes, _, ruleBytes = struct.unpack('>I2BI2', record, 2)
  if #record < 9 + ruleBytes then
    return nil
  end
  local tag, oldStateBytes = struct.unpack('>BI2', record, 7 + ruleBytes)
  return tag == Attribute.RECURRENCE_STATE and attributeBytes == 6 + ruleBytes + oldStateBytes
    and struct.pack('>BI2c0BI2c0', RecordType.WITH_OPTIONS, 6 + ruleBytes + #recurrenceState, record:sub(4, 6 + ruleBytes),
      tag, #recurrenceState, recurrenceState) .. record:sub(4 + attributeBytes)
    or nil
end

-- Sets the body and options of `message` to those of `source`, and returns `message`.
local function setContent(message, source)
  message.record, message.bodyOffset = source.record, source.bodyOffset
  for tag = Attribute.FIRST_OPTION, Attribute.LAST_OPTION do
    message.attributes[tag] = source.attributes[tag]
  end
  return message
end

-- Returns a new message that has only the body and options of `message`.
local function copyWithoutAttempts(message)
  return setContent(decodeRecord(''), message)
end

-- Copies the state that belongs to no single attempt from `source`: whether it is in doubt and because of which
-- transactions, and whether it is paused. Returns `message`.
local function copyMessageState(message, source)
  message.attributes[Attribute.PAUSED] = source.attributes[Attribute.PAUSED]
  message.flags = message.flags - bit.band(message.flags, Flag.IN_DOUBT) + bit.band(source.flags, Flag.IN_DOUBT)
  message.attributes[Attribute.TRANSACTION_MARKS] = source.attributes[Attribute.TRANSACTION_MARKS]
  return message
end

-- Returns a new message for another delivery of `message`. It is in doubt, or paused, if `message` is.
local function copyForRedelivery(message)
  return copyMessageState(copyWithoutAttempts(message), message)
end

-- Stores `scheduledFor`, the originally scheduled time, if it differs from `dueTime`, as after a retry. Returns
-- `message`. The attribute includes `dueTime` and is valid only for it, so a reschedule invalidates it without
-- rewriting the record.
local function setScheduledFor(message, scheduledFor, dueTime)
  message.attributes[Attribute.SCHEDULED_FOR] = scheduledFor ~= dueTime and struct.pack('>dd', scheduledFor, dueTime) or nil
  return message
end
