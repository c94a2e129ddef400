-- `consumers` has each consumer's name with its last heartbeat. The consumer of an idle partition sends few heartbeats, so
-- it has a second entry, its name, '@' and its instance's id, and counts as live while that instance is.
--include read-clock
--include limits

-- Returns the names of up to 1,000 consumers that have a heartbeat within `timeoutMillis`, or are idle on an instance in
-- `liveInstanceIds`, the result of registry/list-instances.lua or '*' for all. The second result is the same names as a set.
local function listLiveConsumers(timeoutMillis, liveInstanceIds)
  local isLiveInstance, names, isListed = {}, {}, {}
  for instanceId in liveInstanceIds:gmatch('%S+') do
    isLiveInstance[instanceId] = true
  end
  local entries = redis.call('ZRANGE', KEY.consumers, '+inf', formatInt(now - WAKEUP_HORIZON_MILLIS), 'BYSCORE', 'REV',
    'LIMIT', '0', '2000', 'WITHSCORES')
  for i = #entries - 1, 1, -2 do
    local name, instanceId = entries[i]:match('^([^@]*)@?(.*)')
    local isLive = isLiveInstance[instanceId] or (instanceId ~= '' and liveInstanceIds == '*')
      or now - tonumber(entries[i + 1]) <= timeoutMillis
    if isLive and not isListed[name] and #names < 1000 then
      names[#names + 1], isListed[name] = name, true
    end
  end
  return names, isListed
end
