-- Keys include: held (uncommitted changes by id), group-running (claim count by group)
--include reserve-group-positions
--include is-dead-letter-callback
--include parse-qualified-id

-- A longer value in `held` has more than markers of an in-doubt copy, so it need not be read.
local MAX_MARKERS_BYTES = 1024

local function hasUncommittedChange(id)
  local packedBytes = redis.call('HSTRLEN', KEY.held, id)
  if packedBytes == 0 or packedBytes > MAX_MARKERS_BYTES then
    return packedBytes > 0
  end
  for _, change in ipairs(cmsgpack.unpack(redis.call('HGET', KEY.held, id))) do
    if change[KIND] ~= IN_DOUBT_COPY then
      return true
    end
  end
  return false
end

-- Returns whether a waiting message may be moved to another queue, and if so counts it in `leavingCounts` (by group).
-- Call it in the order of each group, and before the removals are flushed. A dead-letter callback stays with its dead
-- letter. A message stays if an uncommitted change refers to its id, or if an earlier message of its group stays:
-- waiting, running or reserved.
local function tryLeaveQueue(leavingCounts, key, message)
  local group, sequence = message.attributes[Attribute.GROUP], message.attributes[Attribute.GROUP_SEQUENCE]
  local id = key:match('^[^\255]*')
  if isDeadLetterCallback(key) or hasUncommittedChange(id) or (id ~= key and hasUncommittedChange(toQualifiedId(key))) then
    return false
  elseif group and sequence then
    local leavingCount = leavingCounts[group] or 0
    if redis.call('HEXISTS', KEY.group_running, group) == 1
      or readGroupMembers(group, 1, findFirstReservation(group), leavingCount)[1] ~= encodeGroupPrefix(group) .. sequence .. key then
      return false
    end
    leavingCounts[group] = leavingCount + 1
  end
  return true
end
