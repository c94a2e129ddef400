-- Permits that accumulate for a batch are used in bursts, which an interval alone cannot keep within the rate limit for
-- every period. So `permit-log` in `meta` has the limit's interval, and then the permits used in the last period: pairs
-- of a time and a count. All are doubles.

-- A claim joins the last entry if both fall into the same fraction of a period. That bounds the size of the log.
local PERMIT_LOG_SLOTS = Limit.PERMIT_LOG_SLOTS

-- Returns the log without entries that are a period old. `remainingPermits` is how many more the period allows, and
-- `nextExpiry` is when that number increases.
local function readPermitLog(permitsPerPeriod, intervalMillis)
  local packedLog = redis.call('HGET', KEY.meta, 'permit-log') or ''
  local log = {
    intervalMillis = intervalMillis, periodMillis = permitsPerPeriod * intervalMillis, remainingPermits = permitsPerPeriod,
  }
  for offset = 9, #packedLog, 16 do
    local time, count = struct.unpack('>dd', packedLog, offset)
    -- A time in the future means that Redis's clock has moved backwards. Such an entry is dropped.
    if time + log.periodMillis > preciseNow and time <= preciseNow + 1 then
      log[#log + 1], log.remainingPermits = { time = time, count = count }, log.remainingPermits - count
      log.nextExpiry = log.nextExpiry or time + log.periodMillis
    end
  end
  return log
end

local function usesPermitLog(request)
  return request.batchOptions ~= nil and request.batchOptions.permitsPerPeriod > 0
end

-- For a consumer that does not use the log: returns the time of the next permit if the logged ones had been spread
-- evenly, starting with each burst. If the limit has changed, the shorter interval applies.
local function getPermitTimeAfterBursts(packedLog, intervalMillis)
  intervalMillis = math.min(intervalMillis, (struct.unpack('>d', packedLog)))
  local permitTime = 0
  for offset = 9, #packedLog, 16 do
    local time, count = struct.unpack('>dd', packedLog, offset)
    if time <= preciseNow + 1 then
      permitTime = math.max(permitTime, time) + count * intervalMillis
    end
  end
  return permitTime
end

local function writePermitLog(log)
  local packedEntries = {}
  for i, entry in ipairs(log) do
    packedEntries[i] = entry.count > 0 and struct.pack('>dd', entry.time, entry.count) or ''
  end
  redis.call('HSET', KEY.meta, 'permit-log', struct.pack('>d', log.intervalMillis) .. table.concat(packedEntries))
end

local function appendToPermitLog(log, usedPermits)
  local slotMillis, lastEntry = log.periodMillis / PERMIT_LOG_SLOTS, log[#log]
  if lastEntry and math.floor(lastEntry.time / slotMillis) == math.floor(preciseNow / slotMillis) then
    lastEntry.time, lastEntry.count = preciseNow, lastEntry.count + usedPermits
  else
    log[#log + 1] = { time = preciseNow, count = usedPermits }
  end
  writePermitLog(log)
end

-- A claim's permits are in the first entry that is not before `claimTime`, unless that time is a period old.
local function removeFromPermitLog(log, claimTime, permitCount)
  for _, entry in ipairs(claimTime + log.periodMillis > preciseNow and log or {}) do
    if entry.time >= claimTime then
      entry.count = entry.count - permitCount
      return writePermitLog(log)
    end
  end
end
