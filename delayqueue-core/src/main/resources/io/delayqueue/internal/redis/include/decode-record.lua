-- A record is a message as stored: a head with its attempt history and attributes, and a body that scripts never parse.
-- docs/stored-format.md gives the byte layout.
local ATTEMPTS_FORMAT, ATTEMPTS_HEAD_BYTES = '>BBI4I4dI4c0', 23

-- In a head with attempts, the attributes are in the error field, after this separator.
local END_OF_ERROR = '\n\255'

-- Returns the values by tag of the attributes in bytes[firstOffset..lastOffset].
local function decodeAttributes(bytes, firstOffset, lastOffset)
  local attributes, offset = {}, firstOffset
  while offset + 2 <= lastOffset do
    local tag, sizeHigh, sizeLow = bytes:byte(offset, offset + 2)
    local valueEnd = offset + 2 + 256 * sizeHigh + sizeLow
    if valueEnd <= lastOffset then
      attributes[tag] = bytes:sub(offset + 3, valueEnd)
    end
    offset = valueEnd + 1
  end
  return attributes
end

-- Decodes a record to the table that scripts name `message`. A corrupt head is decoded as an empty one.
local function decodeRecord(record)
  local recordType, packedAttributes, bodyOffset = record:byte(1), '', 2
  local flags, extraLostLeases, attempts, failures, failedAt, error = 0, 0, 0, 0, 0, ''
  if recordType == RecordType.WITH_ATTEMPTS and #record >= ATTEMPTS_HEAD_BYTES
    and #record >= ATTEMPTS_HEAD_BYTES + struct.unpack('>I4', record, ATTEMPTS_HEAD_BYTES - 3) then
    flags, extraLostLeases, attempts, failures, failedAt, error, bodyOffset = struct.unpack(ATTEMPTS_FORMAT, record, 2)
    local separatorIndex = error:find(END_OF_ERROR, 1, true)
    if separatorIndex then
      error, packedAttributes = error:sub(1, separatorIndex - 1), error:sub(separatorIndex + #END_OF_ERROR)
    end
  elseif recordType == RecordType.WITH_OPTIONS and #record >= 3 and #record >= 3 + struct.unpack('>I2', record, 2) then
    packedAttributes, bodyOffset = struct.unpack('>I2c0', record, 2)
  end
  return {
    flags = flags, extraLostLeases = extraLostLeases, attempts = attempts, failures = failures, failedAt = failedAt,
    error = error, attributes = decodeAttributes(packedAttributes, 1, #packedAttributes),
    record = record, bodyOffset = bodyOffset,
  }
end

-- Returns one attribute's value, or nil. Unless the record has attempts, it allocates no table and copies no other value.
local function findAttribute(record, requestedTag)
  local recordType, lengthHigh, lengthLow = record:byte(1, 3)
  if recordType == RecordType.WITH_ATTEMPTS then
    return decodeRecord(record).attributes[requestedTag]
  end
  local offset = 4
  local headEnd = recordType == RecordType.WITH_OPTIONS and lengthLow and 3 + 256 * lengthHigh + lengthLow or 0
  while headEnd <= #record and offset + 2 <= headEnd do
    local tag, sizeHigh, sizeLow = record:byte(offset, offset + 2)
    local valueEnd = offset + 2 + 256 * sizeHigh + sizeLow
    if tag == requestedTag and valueEnd <= headEnd then
      return record:sub(offset + 3, valueEnd)
    end
    offset = valueEnd + 1
  end
  return nil
end

-- Returns a record's attributes by tag, or nil if it is plain or empty. It is cheaper than decodeRecord.
local function readAttributes(record)
  local recordType, lengthHigh, lengthLow = record:byte(1, 3)
  if not recordType or recordType == RecordType.PLAIN then
    return nil
  elseif recordType == RecordType.WITH_OPTIONS and lengthLow and #record >= 3 + 256 * lengthHigh + lengthLow then
    return decodeAttributes(record, 4, 3 + 256 * lengthHigh + lengthLow)
  end
  return decodeRecord(record).attributes
end

-- Returns the time that the caller requested: the one in `attribute` (see setScheduledFor) if that was stored for this
-- `dueTime`, and otherwise `dueTime`.
local function decodeScheduledFor(attribute, dueTime)
  return attribute and struct.unpack('>d', attribute, 9) == dueTime and struct.unpack('>d', attribute) or dueTime
end

local function getScheduledFor(message, dueTime)
  return decodeScheduledFor(message.attributes[Attribute.SCHEDULED_FOR], dueTime)
end

-- Whether the record is a recurring message with no attempts. Attributes are sorted by tag, so its rule is then first.
local function startsWithRule(record)
  local recordType, _, _, tag = record:byte(1, 4)
  return recordType == RecordType.WITH_OPTIONS and tag == Attribute.RULE
end
