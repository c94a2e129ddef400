-- A blocked message is due, but a claim may not take it yet. It stays in `waiting`, at a later recheck time, and has
-- an entry in the sorted set `blocked`. The entry is valid only while that recheck time is the message's due time in
-- `waiting`. It has two members, which are read in byte order:
--   by id    the id, byte 255, the original due time (double), the key's suffix, byte 0, the recheck time (double), the
--            length (1 byte) and value of `movedSequence` (see moveInGroup in unblock-messages.lua), and the group, if any
--   by time  byte 255, the recheck time (double), the key, byte 254 and the member by id
-- A key is an id and a suffix, which is empty or begins with byte 255. Bytes 254 and 255 never occur in UTF-8.
-- Keys include: blocked (due messages that a claim may not take yet)
local BLOCKED_ENTRY_FORMAT = '>dsdBc0'

local function encodeRecheckPrefix(key, recheckTime)
  return '\255' .. struct.pack('>d', recheckTime) .. key .. '\254'
end

-- Decodes either member of an entry.
local function decodeBlockedEntry(member)
  local idMember = member:byte(1) == 255 and member:sub(member:find('\254', 10, true) + 1) or member
  local separatorIndex = idMember:find('\255', 1, true)
  local dueTime, suffix, recheckTime, sequence, groupOffset =
    struct.unpack(BLOCKED_ENTRY_FORMAT, idMember, separatorIndex + 1)
  return {
    key = idMember:sub(1, separatorIndex - 1) .. suffix, dueTime = dueTime, recheckTime = recheckTime,
    group = groupOffset <= #idMember and idMember:sub(groupOffset), movedSequence = sequence ~= '' and sequence,
    idMember = idMember,
  }
end

-- Returns the entry of a message whose due time in `waiting` is `waitingDueTime`, or nil if it is not blocked.
local function findBlockedEntry(key, waitingDueTime)
  local prefix = encodeRecheckPrefix(key, waitingDueTime)
  local member = redis.call('ZRANGE', KEY.blocked, '[' .. prefix, '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
  return member and decodeBlockedEntry(member)
end
