-- Reads one page of the held (uncommitted) changes of the transactions that have one transaction log.
-- Keys:      meta, held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            renewals (extended transaction deadlines)
-- Arguments: [1] the suffix of the log's transaction ids. [2] "true" to read nothing unless a deadline has passed.
--            [3] the ZSCAN cursor, 0 at the start. From [4]: the ids that the previous call left unread.
-- Result:    the next cursor; the ids left unread after MAX_READ_BYTES; for each id and transaction, in the order of
--            holding: {id, transaction, 1 if it has timed out, the id's position in its group or empty}.
--            The scan is complete when the cursor is 0 and no id is unread.
-- On retry:  read-only.
--include read-clock
--include limits
--include held-change-fields
--include decode-record
local PAGE_SIZE = '100'
local firstDeadline = tonumber(redis.call('ZRANGE', KEY.holds, '0', '0', 'WITHSCORES')[2])
if not firstDeadline or (ARGV[2] == 'true' and firstDeadline > now) then
  return { '0', {}, {} }
end
local format = redis.call('HGET', KEY.meta, 'format')
if format and (tonumber(format) or math.huge) > Format.NEWEST then
  return redis.status_reply(format)
end

local cursor, ids = ARGV[3], { unpack(ARGV, 4) }
if not ids[1] then
  local page = redis.call('ZSCAN', KEY.holds, cursor, 'COUNT', PAGE_SIZE)
  cursor = page[1]
  for i = 1, #page[2] / 2 do
    ids[i] = page[2][2 * i - 1]
  end
end

local function isTimedOut(change)
  return (change[DEADLINE] <= now or change[LOG_WAIT_MILLIS])
    and (tonumber(redis.call('ZSCORE', KEY.renewals, change[TRANSACTION])) or 0) <= now
end

local rows, bytesRead = {}, 0
for i, id in ipairs(ids) do
  if bytesRead >= MAX_READ_BYTES then
    return { cursor, { unpack(ids, i) }, rows }
  end
  local packedChanges, seenTransactions, position = redis.call('HGET', KEY.held, id), {}, nil
  local changes = packedChanges and cmsgpack.unpack(packedChanges) or {}
  bytesRead = bytesRead + #(packedChanges or '')
  for _, change in ipairs(changes) do
    position = position or findAttribute(change[RECORD], Attribute.GROUP_SEQUENCE)
  end
  for _, change in ipairs(changes) do
    local transaction = change[TRANSACTION]
    if transaction:sub(-#ARGV[1]) == ARGV[1] and not seenTransactions[transaction] then
      seenTransactions[transaction] = true
      rows[#rows + 1] = { id, transaction, isTimedOut(change) and 1 or 0, position or '' }
    end
  end
end
return { cursor, {}, rows }
