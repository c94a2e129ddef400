-- Reads items from a feed's source, and packs them. An item is a table with `kind`, `score` and `value`.

-- The kinds: a raw value, an element of an RDelayedQueue, or the placeholder for an item that was too large to send.
local RAW_VALUE, ELEMENT, OVERSIZED = 0, 1, 2
-- A packed item is this header (kind, score, size in bytes), followed by its value.
local ITEM_HEADER_FORMAT = '>BdI4'
local MAX_BATCH_BYTES = 1048576
local TARGET_CHUNK_BYTES, MAX_CHUNK_ITEMS = 262144, 64

local function newItem(kind, score, value)
  return { kind = kind, score = score, value = value }
end

-- Returns the number of items to read per command, given the size of the largest item so far.
local function computeChunkSize(largestItemBytes)
  return math.min(MAX_CHUNK_ITEMS, math.ceil(TARGET_CHUNK_BYTES / largestItemBytes))
end

-- Returns `initialItems` followed by the results of `readChunk(offset, count)`, until a chunk is short or the batch has
-- `maxItems` or MAX_BATCH_BYTES. An item that does not fit is left for the next batch, unless it is the first. Chunks
-- start at one item, because an item's size is known only after it has been read.
local function collectItems(initialItems, maxItems, readChunk)
  local batch, batchBytes, largestItemBytes, chunkSize = {}, 0, 1, 1
  for i, item in ipairs(initialItems) do
    batch[i], batchBytes = item, batchBytes + #item.value
  end
  while #batch < maxItems and batchBytes < MAX_BATCH_BYTES do
    local chunk = readChunk(#batch - #initialItems, chunkSize)
    for _, item in ipairs(chunk) do
      batchBytes, largestItemBytes = batchBytes + #item.value, math.max(largestItemBytes, #item.value)
      if batchBytes > MAX_BATCH_BYTES and #batch > 0 then
        return batch
      end
      batch[#batch + 1] = item
    end
    if #chunk < chunkSize then
      break
    end
    chunkSize = math.min(chunkSize * 4, maxItems - #batch, computeChunkSize(largestItemBytes))
  end
  return batch
end

-- Collects a sorted set's members up to `maxScore`. `readRange(firstRank, lastRank)` must return members and scores.
-- Also returns the first score above `maxScore`, if it read one.
local function collectDueItems(maxItems, kind, maxScore, readRange)
  local nextScore
  local items = collectItems({}, maxItems, function(offset, count)
    local chunk, entries = {}, readRange(offset, offset + count - 1)
    for i = 1, #entries, 2 do
      local score = tonumber(entries[i + 1])
      if score > maxScore then
        nextScore = entries[i + 1]
        break
      end
      chunk[#chunk + 1] = newItem(kind, score, entries[i])
    end
    return chunk
  end)
  return items, nextScore
end

local function getValues(items)
  local values = {}
  for i, item in ipairs(items) do
    values[i] = item.value
  end
  return values
end

local function packItems(items)
  local parts = {}
  for i, item in ipairs(items) do
    parts[2 * i - 1], parts[2 * i] = struct.pack(ITEM_HEADER_FORMAT, item.kind, item.score, #item.value), item.value
  end
  return table.concat(parts)
end

local function unpackItems(packedItems)
  local items, offset = {}, 1
  while offset <= #packedItems do
    local kind, score, value
    kind, score, value, offset = struct.unpack(ITEM_HEADER_FORMAT .. 'c0', packedItems, offset)
    items[#items + 1] = newItem(kind, score, value)
  end
  return items
end
