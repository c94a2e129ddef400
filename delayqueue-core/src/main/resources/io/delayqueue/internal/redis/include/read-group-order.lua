-- `group-order` lists the waiting messages of all groups in byte order. A member is the group's length (2 bytes) and
-- name, the message's sequence, and its id. A sequence is a time and a serial number, 6 bytes each. The time is
-- BLOCKING_TIME for a failed message that blocks its group; such a message is also listed under the group ''.
--include decode-waiting-score
local SEQUENCE_FORMAT, SEQUENCE_BYTES, BLOCKING_TIME = '>I6I6', 12, 0

local function encodeGroupPrefix(group)
  return struct.pack('>I2c0', #group, group)
end

local function isBlocking(sequence)
  return struct.unpack(SEQUENCE_FORMAT, sequence) == BLOCKING_TIME
end

-- Returns up to `limit` members of `group`. Optionally stops before `endMember`, and skips the first `offset`.
local function readGroupMembers(group, limit, endMember, offset)
  local prefix = encodeGroupPrefix(group)
  return redis.call('ZRANGE', KEY.group_order, '[' .. prefix, '(' .. (endMember or prefix .. '\255'),
    'BYLEX', 'LIMIT', offset and offset > 0 and formatInt(offset) or '0', formatInt(limit))
end

-- Returns a member's id and the time of its sequence.
local function decodeMember(group, member)
  local sequenceOffset = 3 + #group
  return member:sub(sequenceOffset + SEQUENCE_BYTES), (struct.unpack(SEQUENCE_FORMAT, member, sequenceOffset))
end
