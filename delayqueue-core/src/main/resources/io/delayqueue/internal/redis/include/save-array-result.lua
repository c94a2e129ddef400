-- Idempotency for scripts that return an array. An idempotency record holds a string, so the array is packed.
--include save-result

local function saveArrayResult(partition, result)
  saveResult(partition, cmsgpack.pack(result))
  return result
end

-- For a retried request: returns the array that its first execution saved.
local function replayArrayResult(partition)
  return cmsgpack.unpack(saveResult(partition, partition.savedResult))
end
