-- A summary row describes a message without its body. An unknown number is -1.
--   [1] key   [2] state   [3] ref, which identifies it among the messages of its id   [4] MessageSummary.Note, or ''
--   [5] due or dead-letter time   [6] record size in bytes   [7] attempts   [8] time of the last failure
--   [9] error, truncated   [10] recurrence rule   [11] recurrence state   [12] group
--   [13] the final error of a dead letter's callback   [14] 1 if it is a paused series, otherwise 0
--include decode-record
local MAX_ERROR_BYTES = 1200

-- Redis cannot read part of a hash field, so a script has a byte budget, and skips the records that exceed it.
local function newReadBudget()
  return { remainingBytes = 524288 }
end

local function buildSummaryRow(budget, key, state, ref, time, recordBytes, readRecord)
  local row = { key, state, ref, '', tonumber(time) or -1, recordBytes, -1, 0, '', '', '', '', '', 0 }
  if recordBytes <= budget.remainingBytes then
    budget.remainingBytes = budget.remainingBytes - recordBytes
    local message = decodeRecord(readRecord() or '')
    row[4] = bit.band(message.flags, Flag.IN_DOUBT) ~= 0 and 'IN_DOUBT' or ''
    row[7], row[8], row[9] = message.attempts, message.failedAt, message.error:sub(1, MAX_ERROR_BYTES)
    row[10], row[11] = message.attributes[Attribute.RULE] or '', message.attributes[Attribute.RECURRENCE_STATE] or ''
    row[12], row[13] = message.attributes[Attribute.GROUP] or '', message.attributes[Attribute.ON_DEAD_ERROR] or ''
    row[14] = message.attributes[Attribute.PAUSED] and 1 or 0
  end
  return row
end
