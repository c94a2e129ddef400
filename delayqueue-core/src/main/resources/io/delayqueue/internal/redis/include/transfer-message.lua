-- A grouped message gets its position (Attribute.GROUP_SEQUENCE) at the call that schedules it. The position stays in
-- the record through a pending replacement, a retry, a dead letter, a replay and a move.
--include encode-record
--include buffer-writes
--include reserve-group-positions

local function getGroupBuffer(buffer)
  buffer.groupBuffer = buffer.groupBuffer or newGroupBuffer()
  return buffer.groupBuffer
end

-- The time of a new position: the message's requested time, or `dueTime` if maxWait has made that earlier.
local function getSequenceTime(attributes, dueTime)
  local scheduledFor = decodeScheduledFor(attributes[Attribute.SCHEDULED_FOR], dueTime)
  return math.max(BLOCKING_TIME + 1, scheduledFor < dueTime and scheduledFor or dueTime)
end

-- Returns the sequence of a grouped `message`. If it has none, it gets one after all others at `sequenceTime`, which
-- defaults to getSequenceTime.
local function assignPosition(buffer, message, dueTime, sequenceTime)
  local attributes = message.attributes
  attributes[Attribute.GROUP_SEQUENCE] = attributes[Attribute.GROUP_SEQUENCE]
    or newSequence(getGroupBuffer(buffer), sequenceTime or getSequenceTime(attributes, dueTime))
  return attributes[Attribute.GROUP_SEQUENCE]
end

local function copyPosition(message, source)
  message.attributes[Attribute.GROUP_SEQUENCE] = source.attributes[Attribute.GROUP_SEQUENCE]
  message.attributes[Attribute.UNBLOCKED_TIME] = source.attributes[Attribute.UNBLOCKED_TIME]
end

local function clearPosition(message)
  message.attributes[Attribute.GROUP_SEQUENCE], message.attributes[Attribute.UNBLOCKED_TIME] = nil, nil
end

-- Makes a grouped `message` the first of its group. It keeps its serial and saves its time, for its dead letter.
local function setBlockingPosition(message)
  local sequence = message.attributes[Attribute.GROUP_SEQUENCE]
  if sequence and not isBlocking(sequence) then
    local time, serial = struct.unpack(SEQUENCE_FORMAT, sequence)
    message.attributes[Attribute.GROUP_SEQUENCE] = struct.pack(SEQUENCE_FORMAT, BLOCKING_TIME, serial)
    message.attributes[Attribute.UNBLOCKED_TIME] = struct.pack('>I6', time)
  end
end

-- Prepares `message` for a new due time. It loses its position, unless it blocks its group or `keepsEarlierPosition` is set
-- and the position is not after `dueTime`. Returns `message`.
local function setDueTime(message, dueTime, scheduledFor, keepsEarlierPosition)
  local sequence = message.attributes[Attribute.GROUP_SEQUENCE]
  if sequence and struct.unpack(SEQUENCE_FORMAT, sequence) > (keepsEarlierPosition and dueTime or BLOCKING_TIME) then
    clearPosition(message)
  end
  return setScheduledFor(message, scheduledFor or dueTime, dueTime)
end

-- Assigns and reserves the position of a `message` that becomes waiting later. Does nothing if it has no group.
local function reservePosition(buffer, id, message, dueTime)
  local group = message.attributes[Attribute.GROUP]
  if group then
    addReservation(group, assignPosition(buffer, message, dueTime), id)
  end
end

-- Removes a reservation, and makes a claim poll its group again.
local function releaseSequence(buffer, id, group, sequence)
  removeReservation(group, sequence, id)
  getGroupBuffer(buffer).dirtyGroups[group] = true
end

-- Undoes reservePosition.
local function releasePosition(buffer, id, message)
  local group, sequence = message.attributes[Attribute.GROUP], message.attributes[Attribute.GROUP_SEQUENCE]
  if group and sequence then
    releaseSequence(buffer, id, group, sequence)
  end
end
