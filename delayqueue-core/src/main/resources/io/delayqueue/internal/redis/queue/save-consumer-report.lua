-- Stores a consumer's status, and adds the attempts since the last report to the activity samples.
-- Keys:      meta, waiting
-- Arguments: [6] the consumer's name. [7] 'true' if all its workers are busy. [8] its most frequent error, or empty.
--            [9] its stuck handlers, or empty.
-- Result:    empty.
-- On retry:  counts no attempt twice.
--include open-partition
--include query-waiting
--include add-activity-sample
--include read-stuck-reports
--include allow-writes-at-maxmemory
local partition, rejection, isPaused = openPartition('paused')
if rejection then
  return rejection
end
local meta = redis.call('HMGET', KEY.meta, 'done', 'failed', 'samples', 'failing', 'stuck')
local hsetArgs = {}

local function setMetaField(field, value)
  hsetArgs[#hsetArgs + 1], hsetArgs[#hsetArgs + 2] = field, value
end

local lagMillis = isPaused and 0 or getLagMillis(partition)
local samples =
  addActivitySample(meta[3], tonumber(meta[1]) or 0, tonumber(meta[2]) or 0, lagMillis)
if samples then
  setMetaField('samples', samples)
end
if ARGV[7] == 'true' then
  setMetaField('busy-at', formatInt(now))
end
if ARGV[8] ~= '' then
  setMetaField('failing', ARGV[6] .. '\n' .. ARGV[8])
elseif meta[4] and meta[4]:match('^[^\n]*') == ARGV[6] then
  redis.call('HDEL', KEY.meta, 'failing')
end
if ARGV[9] ~= '' or meta[5] then
  local function encodeEntry(reportedAt, consumer, report)
    return struct.pack(STUCK_ENTRY_FORMAT, reportedAt, #consumer, consumer, #report, report)
  end
  local encodedEntries = ARGV[9] ~= '' and { encodeEntry(now, ARGV[6], ARGV[9]) } or {}
  for _, entry in ipairs(readStuckReports(meta[5])) do
    if entry[2] ~= ARGV[6] then
      encodedEntries[#encodedEntries + 1] = encodeEntry(unpack(entry))
    end
  end
  if #encodedEntries > 0 then
    setMetaField('stuck', table.concat(encodedEntries))
  else
    redis.call('HDEL', KEY.meta, 'stuck')
  end
end
if #hsetArgs > 0 then
  allowWritesAtMaxmemory()
  redis.call('HSET', KEY.meta, unpack(hsetArgs))
end
return ''
