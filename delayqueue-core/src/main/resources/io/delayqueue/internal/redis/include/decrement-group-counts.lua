-- `group-running` maps a group to its number of claimed messages.
--include enqueue-message

-- Subtracts `endedCounts` (ended claims by group) from `group-running`, and marks the groups that can be polled again
-- as dirty. If `isSequential` (concurrency 1), that is only a group with no claim left.
local function decrementGroupCounts(buffer, endedCounts, isSequential)
  local groups, runningCountArgs, idleGroups = {}, {}, {}
  for group in pairs(endedCounts) do
    groups[#groups + 1] = group
  end
  for i, storedCount in ipairs(redis.call('HMGET', KEY.group_running, unpack(groups))) do
    local group = groups[i]
    local runningCount = (tonumber(storedCount) or 0) - endedCounts[group]
    if runningCount > 0 then
      appendPair(runningCountArgs, group, formatInt(runningCount))
    else
      idleGroups[#idleGroups + 1] = group
    end
    if runningCount <= 0 or not isSequential then
      getGroupBuffer(buffer).dirtyGroups[group] = true
    end
  end
  if #runningCountArgs > 0 then
    redis.call('HSET', KEY.group_running, unpack(runningCountArgs))
  end
  if #idleGroups > 0 then
    redis.call('HDEL', KEY.group_running, unpack(idleGroups))
  end
end
