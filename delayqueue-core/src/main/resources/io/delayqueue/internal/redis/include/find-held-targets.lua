-- A held (uncommitted) change blocks its target until its transaction is resolved. A waiting target is not claimed, and
-- the attempt of a running one is not settled, so a commit need not wait for its release.
-- Keys include: held (uncommitted changes by id), holds (deadlines of uncommitted changes)
--include is-move-hold
--include parse-qualified-id

-- Whether `change`, which is held for `heldId`, would affect the message of `key`.
local function isTarget(change, heldId, key, isRunning)
  local kind, suffix = change[KIND], key:match('\255(.*)')
  if not isTransactionHold(change) then
    return false
  elseif suffix and heldId == toQualifiedId(key) then
    return kind == CommandKind.CANCEL or kind == CommandKind.RESCHEDULE
  elseif suffix and suffix ~= '' then
    return isOneOffRun(key) and cancelsOneOffRuns(change)
  end
  return kind ~= CommandKind.IF_ABSENT and (isRunning or kind ~= CommandKind.IF_ABSENT_OR_RUNNING)
end

local function mayHaveHeldChanges(partition)
  if partition.anyHeldChange == nil then
    partition.anyHeldChange = redis.call('EXISTS', KEY.holds) == 1
  end
  return partition.anyHeldChange
end

-- Returns the targets among keys[firstIndex], keys[firstIndex + step], ... keys[lastIndex], and the bytes read. Each maps
-- to the set of the kinds that are held for it.
local function findHeldTargets(keys, firstIndex, lastIndex, step, isRunning)
  local heldIds, targetKeys, kindsByKey, bytesRead, count = {}, {}, {}, 0, 0
  for i = firstIndex, lastIndex, step do
    local key = keys[i]
    local separatorIndex = key:find('\255', 1, true)
    count = count + 1
    heldIds[count], targetKeys[count] = separatorIndex and key:sub(1, separatorIndex - 1) or key, key
    if separatorIndex then
      count = count + 1
      heldIds[count], targetKeys[count] = toQualifiedId(key), key
    end
  end
  local deadlines = redis.call('ZMSCORE', KEY.holds, unpack(heldIds))
  for i = 1, count do
    local key, packedChanges = targetKeys[i], deadlines[i] and redis.call('HGET', KEY.held, heldIds[i])
    if packedChanges then
      bytesRead = bytesRead + #packedChanges
      for _, change in ipairs(cmsgpack.unpack(packedChanges)) do
        if isTarget(change, heldIds[i], key, isRunning) then
          kindsByKey[key] = kindsByKey[key] or {}
          kindsByKey[key][change[KIND]] = true
        end
      end
    end
  end
  return kindsByKey, bytesRead
end
