--include build-summary-row
--include parse-dead-error

-- Returns a dead letter's summary row, and a function that reads its record. The ref is the key's time and serial number.
local function summarizeDeadLetter(budget, key)
  local function readRecord()
    return redis.call('HGET', KEY.dead_records, key)
  end
  local ref = key:match('\255(.*)')
  local row =
    buildSummaryRow(budget, key, 'DEAD', ref, ref:sub(1, 13), redis.call('HSTRLEN', KEY.dead_records, key), readRecord)
  row[8], row[9] = row[5], parseDeadError(redis.call('HGET', KEY.dead_errors, key) or ''):sub(1, MAX_ERROR_BYTES)
  return row, readRecord
end
