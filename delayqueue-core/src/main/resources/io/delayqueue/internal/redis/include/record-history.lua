-- Records finished messages in `history`, a hash whose fields are numbered from oldest to newest. Each script call
-- appends one field. The newest small fields are merged into one once they cost 16 KB, so that a search reads few.
-- A new field of 4 KB ends the merged field at once, so that it is never read and written again.
-- A field is a list of entries. An entry is the lengths of its metadata and of its keys, then the metadata (each
-- key's result and duration: see HistoryCodec), the keys and the time, whose fraction orders the entries of one ms.
-- The hash holds a second log with this layout, whose field names have a prefix: see record-failures.lua.
--include read-clock
local KEY_DELIMITER = '\254'

-- Version 0.2.0 ignores the padding byte of a state, and omits it when it writes one, as each of its consumers does.
-- Only scan-series.lua restores it, and so detects that 0.2.0 has used the partition since the previous scan.
local PADDED_STATE_FORMAT, LEGACY_STATE_FORMAT, LEGACY_STATE_BYTES = '>ddddddddx', '>dddddddd', 64

-- Reads the field `state` of the log whose field names start with `prefix`, which is empty for the main log.
-- `maxBytes` (0 disables history) and `retentionMillis` are the limits. Messages that finished
-- before `completeSince` may be missing. Fields `firstField` to `nextField` - 1 exist. The last `unmergedCount` of them
-- are not merged yet, and cost `unmergedBytes`. `usedBytes` is the cost of all; the main log's includes the second log's.
local function readHistoryState(prefix)
  local packedState = redis.call('HGET', KEY.history, prefix .. 'state')
  local maxBytes, retentionMillis, completeSince, firstField, nextField, usedBytes, unmergedCount, unmergedBytes =
    struct.unpack(LEGACY_STATE_FORMAT, packedState or struct.pack(LEGACY_STATE_FORMAT,
      Limit.DEFAULT_HISTORY_BYTES, Limit.DEFAULT_HISTORY_MILLIS, now, 1, 1, 0, 0, 0))
  return {
    prefix = prefix, exists = packedState, maxBytes = maxBytes, retentionMillis = retentionMillis, completeSince = completeSince,
    firstField = firstField, nextField = nextField, usedBytes = usedBytes,
    unmergedCount = unmergedCount, unmergedBytes = unmergedBytes,
    isLegacy = packedState and #packedState == LEGACY_STATE_BYTES,
  }
end

-- Further arguments are fields and values for the same HSET.
local function saveHistoryState(history, ...)
  local stateFormat = history.isLegacy and LEGACY_STATE_FORMAT or PADDED_STATE_FORMAT
  redis.call('HSET', KEY.history, history.prefix .. 'state', struct.pack(stateFormat,
    history.maxBytes, history.retentionMillis, history.completeSince, history.firstField, history.nextField,
    history.usedBytes, history.unmergedCount, history.unmergedBytes), ...)
end

-- Redis's allocator rounds a size up by as much as 25%, and each field has about 120 bytes of overhead.
local function estimateFieldBytes(value)
  return math.ceil(1.25 * #value) + 120
end

-- Deletes the oldest fields while history exceeds `maxBytes`, or they are older than `cutoffTime` (optional).
-- Returns false if it stopped at its read limit, with more left to delete.
local function evictOldestFields(history, cutoffTime)
  local bytesRead = 0
  while history.firstField < history.nextField and (cutoffTime or history.usedBytes > history.maxBytes) do
    if bytesRead > Limit.MAX_BATCH_BYTES / 2 then
      return false
    end
    local field = history.prefix .. formatInt(history.firstField)
    local value = redis.call('HGET', KEY.history, field) or struct.pack('>d', now)
    local lastEntryTime, fieldBytes = struct.unpack('>d', value, #value - 7), estimateFieldBytes(value)
    if history.usedBytes <= history.maxBytes and lastEntryTime >= cutoffTime then
      break
    end
    redis.call('HDEL', KEY.history, field)
    if history.nextField - history.firstField == history.unmergedCount then
      history.unmergedCount, history.unmergedBytes = history.unmergedCount - 1, history.unmergedBytes - fieldBytes
    end
    history.firstField, history.usedBytes, bytesRead =
      history.firstField + 1, history.usedBytes - fieldBytes, bytesRead + fieldBytes
    history.completeSince = math.max(history.completeSince, math.floor(lastEntryTime) + 1)
  end
  return true
end

-- Deletes the unmerged fields, and returns their entries concatenated.
local function removeUnmergedFields(history)
  local fields, entries = {}, ''
  for i = 1, history.unmergedCount do
    fields[i] = history.prefix .. formatInt(history.nextField - history.unmergedCount + i - 1)
  end
  if #fields > 0 then
    local values = redis.call('HMGET', KEY.history, unpack(fields))
    for i = 1, #values do
      values[i] = values[i] or ''
    end
    entries = table.concat(values)
    redis.call('HDEL', KEY.history, unpack(fields))
  end
  history.nextField, history.usedBytes = history.nextField - history.unmergedCount, history.usedBytes - history.unmergedBytes
  history.unmergedCount, history.unmergedBytes = 0, 0
  return entries
end

-- Encodes one entry for the first `keyCount` keys.
local function encodeHistoryEntry(metadata, keys, keyCount)
  local joinedKeys = table.concat(keys, KEY_DELIMITER, 1, keyCount)
  return struct.pack('>I2I4', #metadata, #joinedKeys + 2)
    .. metadata .. KEY_DELIMITER .. joinedKeys .. KEY_DELIMITER .. struct.pack('>d', preciseNow)
end

-- Returns `metadata` with the result of key number `index` set to 0, which means not finished.
local function clearHistoryResult(metadata, index)
  local offset = (index - 1) * History.METADATA_BYTES
  return metadata == '' and metadata or metadata:sub(1, offset) .. '\0' .. metadata:sub(offset + 2)
end

local function appendEntries(history, entries)
  local fieldBytes = estimateFieldBytes(entries)
  local unmergedBytes = history.unmergedBytes + fieldBytes
  if #entries < 4096 and unmergedBytes < 16384 and unmergedBytes < history.maxBytes / 8 then
    history.unmergedCount, history.unmergedBytes = history.unmergedCount + 1, unmergedBytes
  elseif history.unmergedCount > 0 then
    entries = removeUnmergedFields(history) .. entries
    fieldBytes = estimateFieldBytes(entries)
  end
  history.nextField, history.usedBytes = history.nextField + 1, history.usedBytes + fieldBytes
  saveHistoryState(history, history.prefix .. formatInt(history.nextField - 1), entries)
  if history.usedBytes > history.maxBytes then
    evictOldestFields(history)
    saveHistoryState(history)
  end
end

-- If `outOfMemory`, it drops `entries`, and advances `completeSince` to record the gap.
local function appendHistory(entries, outOfMemory)
  local history = readHistoryState('')
  if history.maxBytes == 0 or (outOfMemory and not history.exists) then
    return
  elseif outOfMemory then
    history.completeSince = now + 1
    return saveHistoryState(history)
  end
  appendEntries(history, entries)
end

-- Records the same RunResult for all `keys`, without attempt counts or scheduled times.
local function recordHistory(result, keys, outOfMemory)
  local entry = encodeHistoryEntry(string.char(result), keys, #keys)
  appendHistory(entry, outOfMemory)
end
