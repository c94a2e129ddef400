--include resolve-due-time

-- Decodes the command of queue/write-messages.lua at `offset` of ARGV[6], whose record, if any, is ARGV[recordIndex].
-- Returns the next command's `offset` and `recordIndex`, then the kind, the results of resolveDueTime, and the optional
-- record, transaction, timeout in ms and deadline.
local function decodeWriteCommand(offset, recordIndex)
  local kind, hasRecord, trailerKind, dueKind, dueMillis, nextOffset = struct.unpack('>BBBBd', ARGV[6], offset)
  local dueTime, scheduledFor = resolveDueTime(dueKind, dueMillis)
  local transaction, timeoutMillis, deadline
  if trailerKind == TrailerKind.TRANSACTION then
    transaction, timeoutMillis, nextOffset = struct.unpack('>Bc0d', ARGV[6], nextOffset)
  elseif trailerKind == TrailerKind.DEADLINE then
    deadline, nextOffset = struct.unpack('>d', ARGV[6], nextOffset)
  end
  return nextOffset, recordIndex + hasRecord, kind, dueTime, scheduledFor, hasRecord == 1 and ARGV[recordIndex] or nil,
    transaction, timeoutMillis, deadline
end
