--include allow-writes-at-maxmemory

-- Whether Redis has reached maxmemory. Call it before any other write; all later writes are accepted either way.
local function isOutOfMemory()
  -- `format` exists, so this write is a no-op, but Redis rejects it at maxmemory.
  local outOfMemory = type(redis.pcall('HSETNX', KEY.meta, 'format', '')) == 'table'
  if outOfMemory then
    allowWritesAtMaxmemory()
  end
  return outOfMemory
end
