-- `successors` maps the id of a running message to its pending replacement, which is applied when the attempt ends.
-- The value is CANCEL_MARKER if the message was cancelled, and otherwise the new due time (double) and record.
local CANCEL_MARKER = '-'

-- Returns the due time and the record, or nothing for CANCEL_MARKER.
local function decodeReplacement(replacement)
  if #replacement > #CANCEL_MARKER then
    return struct.unpack('>d', replacement), replacement:sub(9)
  end
end
