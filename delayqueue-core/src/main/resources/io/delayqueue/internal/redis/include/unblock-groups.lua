-- Without strict order, a message that is not due blocks nothing. One can still be first in its group: it failed while
-- order was strict, or was replayed with a delay. These functions give such messages a sequence at their due time.
-- Keys include: group-order (each group's messages in order)
--include select-claimable
--include enqueue-message
--include release-id-locks

-- `positions` has members of `group-order` without their group: a sequence and an id. Stops at MAX_READ_BYTES, and
-- returns how many positions it processed.
local function resequenceAtDueTimes(partition, positions)
  local buffer, ids = newWriteBuffer(partition), {}
  for i, position in ipairs(positions) do
    ids[i] = position:sub(SEQUENCE_BYTES + 1)
    releaseWaitingMessage(partition, ids[i])
  end
  local scores, records = redis.call('ZMSCORE', KEY.waiting, unpack(ids)), readRecordsById(partition, ids, MAX_READ_BYTES)
  for i, record in ipairs(records) do
    local message, sequence, score = decodeRecord(record or ''), positions[i]:sub(1, SEQUENCE_BYTES), scores[i]
    local group = message.attributes[Attribute.GROUP]
    if group and score then
      local dueTime = decodeWaitingScore(score)
      removeFromGroup(getGroupBuffer(buffer), group, sequence, ids[i])
      clearPosition(message)
      enqueueMessage(buffer, ids[i], dueTime, message, math.max(dueTime, BLOCKING_TIME + 1))
    else
      -- The message was deleted by other means, so only its entry in the index of blocking messages can be removed.
      setMembership(getGroupBuffer(buffer), '', sequence, ids[i], false)
    end
  end
  flushWriteBuffer(buffer)
  return #records
end

-- Processes one batch of the messages that block their groups. Returns whether more may remain.
local function unblockGroups(partition)
  local positions = {}
  for i, member in ipairs(readGroupMembers('', Limit.MAX_UNBLOCKED_PER_REQUEST)) do
    positions[i] = member:sub(#encodeGroupPrefix('') + 1)
  end
  -- A retried request changes nothing.
  return #positions > 0 and (partition.savedResult ~= nil or resequenceAtDueTimes(partition, positions) < #positions
    or #positions == Limit.MAX_UNBLOCKED_PER_REQUEST)
end
