-- `group-reserved` has the positions of messages that are not waiting yet, in the layout of `group-order`. Under strict
-- order, no later message of the group is claimed. It is only an index: a claim deletes an entry whose owner is gone.
-- Keys include: group-reserved (positions of messages that are not waiting yet),
--   successors (pending replacements of running messages), held (uncommitted changes by id)
--include read-group-order
--include decode-record
--include decode-replacement
--include held-change-fields

-- A group that waits for a reservation is polled at this interval, in case its owner is removed without a wake-up.
local RESERVATION_RECHECK_MILLIS = 1000

-- The owner of a reservation for the dead letters on the remaining pages of a replay. No message has an empty id.
local REPLAY_OWNER = ''

-- The owner of a reservation by cancel-group.lua is this byte, which begins no id, and a deadline in epoch ms. It is
-- first in its group, and stops claims from its group even without strict order.
local CANCEL_OWNER_PREFIX = '\255'

-- Each step of a replay or a group's cancellation sets its deadline this far ahead, so that an abandoned one frees its
-- groups. A replay's deadline is `replay-until` in `meta`.
local STEP_TIMEOUT_MILLIS = 5000

-- A transaction's change that stays held in doubt can wait indefinitely for a free key, so its group must not wait for it.
-- This sequence follows all others, and only lets cancel-group.lua find it.
local function getInDoubtSequence()
  return struct.pack(SEQUENCE_FORMAT, 2 ^ 47, 0)
end

-- The same for a paused series (recurring message), which is not in `group-order`.
local function getPausedSequence()
  return struct.pack(SEQUENCE_FORMAT, 2 ^ 47, 1)
end

local function isPausedReservation(group, member, id)
  return member == encodeGroupPrefix(group) .. getPausedSequence() .. id
end

-- Returns the group of a held change and the sequence that it reserves, if it has one yet. Returns nil without a group.
local function getHeldReservation(change)
  local attributes = readAttributes(change[RECORD])
  local group = attributes and attributes[Attribute.GROUP]
  return group, group and (change[ORIGINAL_TRANSACTION] and getInDoubtSequence() or attributes[Attribute.GROUP_SEQUENCE])
end

local function addReservation(group, sequence, id)
  redis.call('ZADD', KEY.group_reserved, '0', encodeGroupPrefix(group) .. sequence .. id)
end

local function removeReservation(group, sequence, id)
  redis.call('ZREM', KEY.group_reserved, encodeGroupPrefix(group) .. sequence .. id)
end

-- The owner of a reservation is a replay, a group's cancellation, a paused series, a held change with its sequence, or
-- a pending replacement.
local function hasReservationOwner(group, member)
  local id = decodeMember(group, member)
  if id == REPLAY_OWNER or id:sub(1, 1) == CANCEL_OWNER_PREFIX then
    local deadline = id == REPLAY_OWNER and redis.call('HGET', KEY.meta, 'replay-until') or id:sub(2)
    local remainingMillis = (tonumber(deadline) or 0) - now
    return remainingMillis > 0 and remainingMillis <= STEP_TIMEOUT_MILLIS
  elseif isPausedReservation(group, member, id) then
    local _, band = decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, id) or 0)
    return band == PAUSED_BAND
  end
  local packedChanges = redis.call('HGET', KEY.held, id)
  for _, change in ipairs(packedChanges and cmsgpack.unpack(packedChanges) or {}) do
    if member == encodeGroupPrefix(group) .. (select(2, getHeldReservation(change)) or '') .. id then
      return true
    end
  end
  return redis.call('HSTRLEN', KEY.successors, id) > #CANCEL_MARKER
end

local anyReservation

-- Returns the group's first member of `group-reserved`, or nil. Call it only after the script's last addReservation.
local function findFirstReservation(group)
  if anyReservation == nil then
    anyReservation = redis.call('EXISTS', KEY.group_reserved) == 1
  end
  while anyReservation do
    local prefix = encodeGroupPrefix(group)
    local member = redis.call('ZRANGE', KEY.group_reserved, '[' .. prefix, '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
    if not member or hasReservationOwner(group, member) then
      return member
    end
    redis.call('ZREM', KEY.group_reserved, member)
  end
end
