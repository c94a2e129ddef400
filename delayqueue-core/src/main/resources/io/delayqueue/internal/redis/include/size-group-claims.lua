-- With concurrency 1, a claim takes a window of consecutive messages from a group, and one worker runs them in order.
-- If one fails or is postponed, the rest return to Redis. So a window is large only after the group's previous one
-- succeeded, which keeps that waste proportional to completed work. `options.claimWindows` has the windows that this
-- request has earned, by group. A group that must wait for its turn keeps its window in `group-windows` until then.
-- Keys include: group-windows (grown windows of groups that wait for their turn), group-turns (next poll time by group)
--include buffer-group-writes

-- Call it when the claim at `index` of a lease is settled as DONE. `groups` has each claim's group or ''.
local function growClaimWindow(options, groups, index)
  local group = groups[index]
  if group ~= '' and groups[index + 1] ~= group then
    local firstIndex = index
    while groups[firstIndex - 1] == group do
      firstIndex = firstIndex - 1
    end
    local window = Limit.GROUP_WINDOW_GROWTH_FACTOR * (index - firstIndex + 1)
    options.claimWindows[group] = window > Limit.INITIAL_GROUP_WINDOW and window or nil
  end
end

-- Resets the windows of the groups that a claim has polled. `storedWindows` has their scores in `group-windows`.
local function resetClaimWindows(options, polledGroups, storedWindows)
  local storedGroups = {}
  for i, group in ipairs(polledGroups) do
    options.claimWindows[group], storedGroups[#storedGroups + 1] = nil, storedWindows[i] and group or nil
  end
  if #storedGroups > 0 then
    redis.call('ZREM', KEY.group_windows, unpack(storedGroups))
  end
end

-- Call it after the claim, if `claimWindows` is not empty. Stores the windows of the groups that are due.
local function storeClaimWindows(claimWindows)
  local groups, windowArgs = {}, {}
  for group in pairs(claimWindows) do
    groups[#groups + 1] = group
  end
  for i, pollTime in ipairs(redis.call('ZMSCORE', KEY.group_turns, unpack(groups))) do
    if pollTime and tonumber(pollTime) <= now + 1 then
      appendPair(windowArgs, formatInt(claimWindows[groups[i]]), groups[i])
    end
  end
  if #windowArgs > 0 then
    redis.call('ZADD', KEY.group_windows, unpack(windowArgs))
  end
end

local function getClaimWindow(options, group, storedWindow)
  return math.min(options.maxClaimsPerGroup,
    options.claimWindows[group] or tonumber(storedWindow) or Limit.INITIAL_GROUP_WINDOW)
end
