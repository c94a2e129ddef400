-- Finds everything stored under an id: its message, an in-doubt copy (from a transaction with an unknown outcome), a
-- pending replacement, held changes (the prepared, uncommitted writes of transactions) and the 20 newest dead letters.
-- It includes the first 20 replayed occurrences and extra runs of a recurring message. A qualified id finds only its own message.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), stacks (stack traces), dead-ids (dead-letter keys by id), dead-records,
--            dead-errors, secondary (keys of one-off runs and in-doubt copies), blocked
-- Arguments: [6] the id. [7] the ref (identifier among the id's messages) of one message to read in full, or empty.
--            [8] 'timer' for only the id's own message and its pending replacement, or empty.
-- Result:    summary rows: see include/build-summary-row.lua. With a ref: that message's row, its record, its error if
--            it is a dead letter, and its stack trace; or {} if it does not exist.
-- On retry:  read-only.
--include open-partition
--include held-change-fields
--include decode-replacement
--include decode-waiting-score
--include summarize-active-message
--include summarize-dead-letter
--include index-secondary-keys
--include parse-qualified-id
--include limits
local _, rejection = openPartition()
if rejection then
  return rejection
end
local id, requestedRef, result, readBudget = ARGV[6], ARGV[7], {}, newReadBudget()
if requestedRef ~= '' then
  -- The caller decodes the attempts from the returned record, so the row need not read it as well.
  readBudget.remainingBytes = -1
end

local function addRow(row, readRecord)
  if requestedRef == '' then
    result[#result + 1] = row
  elseif row[3] == requestedRef then
    local record = readRecord() or ''
    local attributes = decodeRecord(record).attributes
    local error, fingerprint = '', attributes[Attribute.STACK_FINGERPRINT]
    row[13], row[14] = attributes[Attribute.ON_DEAD_ERROR] or '', attributes[Attribute.PAUSED] and 1 or 0
    if row[2] == 'DEAD' then
      error, fingerprint = parseDeadError(redis.call('HGET', KEY.dead_errors, row[1]) or '')
    end
    result = { row, record, error, fingerprint and redis.call('HGET', KEY.stacks, fingerprint) or '' }
  end
end

-- For a pending replacement or a held change, whose record is not in `messages`.
local function addPendingRow(state, ref, note, dueTime, record)
  local function readRecord()
    return record
  end
  local row = buildSummaryRow(readBudget, id, state, ref, dueTime, #record, readRecord)
  row[4] = note
  addRow(row, readRecord)
end

-- Returns whether `key` has a message.
local function addActiveRow(key)
  local exists = redis.call('HEXISTS', KEY.messages, key) == 1
  if exists then
    local score = redis.call('ZSCORE', KEY.waiting, key)
    addRow(summarizeActiveMessage(readBudget, key, score and 'WAITING' or 'RUNNING', score and (decodeWaitingScore(score))))
  end
  return exists
end

local qualifiedKey = not addActiveRow(id) and parseQualifiedId(id)
if qualifiedKey and addActiveRow(qualifiedKey) then
  return result
elseif ARGV[8] ~= 'timer' then
  addActiveRow(getCopyKey(id))
  for _, key in ipairs(requestedRef == '' and readOneOffKeys(id, 20) or { parseQualifiedId(id .. '#' .. requestedRef) }) do
    addActiveRow(key)
  end
end

local dueTime, replacementRecord = decodeReplacement(redis.call('HGET', KEY.successors, id) or '')
if replacementRecord then
  addPendingRow('WAITING', 'successor', 'AFTER_RUN', dueTime, replacementRecord)
end
if ARGV[8] == 'timer' then
  return result
end

-- All held changes of an id are one value. If that exceeds MAX_READ_BYTES, a list has one row without details for them.
local heldBytes, packedChanges = redis.call('HSTRLEN', KEY.held, id), nil
if requestedRef == '' and heldBytes > MAX_READ_BYTES then
  addRow(buildSummaryRow(readBudget, id, 'HELD', 'held-1', -1, heldBytes))
elseif heldBytes > 0 and (requestedRef == '' or requestedRef:find('^held%-')) then
  packedChanges = redis.call('HGET', KEY.held, id)
end
for i, change in ipairs(packedChanges and cmsgpack.unpack(packedChanges) or {}) do
  if change[KIND] == CommandKind.CANCEL then
    addPendingRow('HELD', 'held-' .. i, 'CANCELS', -1, '')
  elseif change[KIND] ~= IN_DOUBT_COPY then
    addPendingRow('HELD', 'held-' .. i, change[KIND] == CommandKind.RESCHEDULE and 'RESCHEDULES' or '',
      change[DUE_TIME], change[RECORD])
  end
end

local upperBound, lowerBound = '(' .. id .. '\255\255', '(' .. id .. '\255'
if requestedRef ~= '' then
  lowerBound = '[' .. id .. '\255' .. requestedRef
  upperBound = lowerBound
end
for _, key in ipairs(redis.call('ZRANGE', KEY.dead_ids, upperBound, lowerBound, 'BYLEX', 'REV', 'LIMIT', '0', '20')) do
  addRow(summarizeDeadLetter(readBudget, key))
end
return result
