-- Buffers the writes that make a message waiting, including those for its group.
--include transfer-message
--include is-dead-letter-callback
--include is-paused-series

-- A grouped message keeps its position if it has one, and otherwise gets one at `sequenceTime` (optional; see
-- getSequenceTime). A paused series loses its position, so that its group continues. `attributes` are those of `record`, and
-- may be nil if it has no options. Returns the stored record and its band.
local function enqueueRecord(buffer, id, dueTime, record, attributes, sequenceTime)
  local group = attributes and attributes[Attribute.GROUP]
  local band = UNGROUPED_BAND
  if isPausedSeries(id, attributes) then
    local message = decodeRecord(record)
    clearPosition(message)
    record, band = encodeRecord(message), PAUSED_BAND
    if group then
      addReservation(group, getPausedSequence(), id)
    end
  elseif group and not isDeadLetterCallback(id) then
    band = GROUPED_BAND
    local groupBuffer = getGroupBuffer(buffer)
    local sequence = attributes[Attribute.GROUP_SEQUENCE]
    if not sequence then
      if not sequenceTime then
        sequenceTime = getSequenceTime(attributes, dueTime)
      end
      sequence = newSequence(groupBuffer, sequenceTime)
      record = addAttribute(record, Attribute.GROUP_SEQUENCE, sequence)
    end
    addToGroup(groupBuffer, group, sequence, id, dueTime)
  end
  putRecord(buffer, id, record)
  putWaiting(buffer, id, band * BAND_WIDTH + dueTime)
  return record, band
end

-- As enqueueRecord, for a decoded message.
local function enqueueMessage(buffer, id, dueTime, message, sequenceTime)
  return enqueueRecord(buffer, id, dueTime, encodeRecord(message), message.attributes, sequenceTime)
end
