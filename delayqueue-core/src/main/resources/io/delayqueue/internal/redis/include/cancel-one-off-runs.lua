-- Cancelling an id also cancels the replayed occurrences and extra runs of its series (recurring message).
--include apply-command
--include scan-replay-keys
--include held-change-fields
local MAX_CANCELLED_KEYS, ONE_OFF_PAGE_SIZE = 300, 100

-- Returns RUNNING if one is running, CANCELLED if one was waiting, and otherwise NOT_FOUND. Returns nil if the
-- script has reached its limit; the cancel must then be sent again, and continues with the remaining runs.
local function cancelOneOffRuns(cache, id)
  if cache.isIndexComplete == nil then
    cache.isIndexComplete = cache.partition.secondaryState == SECONDARIES_INDEXED or scanReplayKeys(cache.partition)
  end
  -- Only the cancel of a series waits for the end of the scan, which takes several calls on a large partition.
  if not cache.isIndexComplete and not isAbsent(cache, id) and getMessage(cache, id).attributes[Attribute.RULE] then
    return nil
  end
  local outcome, keys = Outcome.NOT_FOUND, readOneOffKeys(id, ONE_OFF_PAGE_SIZE)
  while #keys > 0 do
    flushStateCache(cache)
    loadStates(cache, keys, 1, #keys)
    for _, key in ipairs(keys) do
      if not cache.states[key] then
        redis.call('ZREM', KEY.secondary, key)
      elseif #cache.cancelledKeys >= MAX_CANCELLED_KEYS or cache.bytesRead >= MAX_READ_BYTES then
        return nil
      else
        local keyOutcome = cancelMessage(cache, key)
        outcome = outcome == Outcome.RUNNING and outcome or keyOutcome
      end
    end
    keys = readOneOffKeys(id, ONE_OFF_PAGE_SIZE, keys[#keys])
  end
  return outcome
end

-- Whether `transaction` holds a cancel that extends to the one-off runs of its id.
local function holdsOneOffCancel(changes, transaction)
  for _, change in ipairs(changes or {}) do
    if change[TRANSACTION] == transaction and cancelsOneOffRuns(change) then
      return true
    end
  end
  return false
end
