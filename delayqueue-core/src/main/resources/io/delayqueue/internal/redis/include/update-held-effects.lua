-- A held (uncommitted) change acts on delivery at once: it reserves its message's position in its group, and blocks the
-- message that it would change. Call removeHeldEffects before an id's held changes are modified, and addHeldEffects after.
--include cache-held-changes
--include parse-qualified-id

-- A claim blocks the id's messages again if a remaining change requires it.
local function removeHeldEffects(heldCache, id)
  local cache, changes = heldCache.stateCache, heldCache.changesById[id]
  if cache.partition.mayHaveSecondaries then
    releaseWaitingMessage(cache.partition, parseQualifiedId(id) or id)
  end
  for i = 1, cache.partition.mayHaveMessageOptions and changes and #changes or 0 do
    local group, sequence = getHeldReservation(changes[i])
    if sequence and changes[i][ORIGINAL_TRANSACTION] then
      removeReservation(group, sequence, id)
    elseif sequence then
      releaseSequence(cache.buffer, id, group, sequence)
    end
  end
end

-- Adds a new position to the record of a grouped `change` that has none, and returns its sequence.
local function assignHeldPosition(buffer, change)
  local groupBuffer = getGroupBuffer(buffer)
  local sequence = newSequence(groupBuffer, math.max(BLOCKING_TIME + 1, change[SCHEDULED_FOR] or change[DUE_TIME]))
  change[RECORD] = addAttribute(change[RECORD], Attribute.GROUP_SEQUENCE, sequence)
  return sequence
end

local function addHeldEffects(heldCache, id)
  local cache, changes = heldCache.stateCache, heldCache.changesById[id]
  for i = 1, cache.partition.mayHaveMessageOptions and #changes or 0 do
    local change = changes[i]
    local group, sequence = getHeldReservation(change)
    if group and not sequence then
      sequence = assignHeldPosition(cache.buffer, change)
      setHeldChanges(heldCache, id, changes)
    end
    if group then
      addReservation(group, sequence, id)
    end
  end
end
