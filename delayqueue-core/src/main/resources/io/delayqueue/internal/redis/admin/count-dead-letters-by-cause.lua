-- Scans one page of dead letters, newest first, and counts those that match a filter by stack trace fingerprint.
-- Keys:      meta, dead (dead-letter keys by time), dead-ids (dead-letter keys by id), dead-errors,
--            stacks (stack traces)
-- Arguments: [6] to [13] the filter: see parseFilter in include/scan-dead-letters.lua.
-- Result:    the next cursor, or {} at the end; for each cause its fingerprint (empty for no stack trace), its count,
--            and the time and first error line of its newest dead letter.
-- On retry:  read-only.
--include open-partition
--include scan-dead-letters
local _, rejection = openPartition()
if rejection then
  return rejection
end
local causes, causesByFingerprint = {}, {}
local nextCursor = scanDeadLetters(parseFilter(ARGV, 6), true, function(key)
  local error, fingerprint = parseDeadError(redis.call('HGET', KEY.dead_errors, key) or '')
  fingerprint = fingerprint or ''
  if not causesByFingerprint[fingerprint] then
    causesByFingerprint[fingerprint] = { fingerprint, 0, parseDeadLetterTime(key), error:match('^[^\n]*') }
    causes[#causes + 1] = causesByFingerprint[fingerprint]
  end
  causesByFingerprint[fingerprint][2] = causesByFingerprint[fingerprint][2] + 1
  return true
end)
return { nextCursor, causes }
