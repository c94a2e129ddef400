-- A lease is a token in `leases`, scored by its expiry time, and up to three fields of `claims`:
--   <token>         MessagePack array of entries (id, due time, id, due time, ...), then the lease's duration in ms.
--                   Under a rate limit, a second value follows; see refund-permits.lua.
--   <token>:open    the open mask: one byte per claim, which is 1 until that claim is settled
--   <token>:groups  MessagePack array of each claim's group or ''; absent if no claim has a group.
--                   A string follows, with each claim's sequence in its group.
local OPEN_SUFFIX, GROUPS_SUFFIX = ':open', ':groups'

-- Returns a lease's entries and open mask. Both are empty if the lease does not exist.
local function readLease(token)
  local values = redis.call('HMGET', KEY.claims, token, token .. OPEN_SUFFIX)
  if values[1] and values[2] then
    return cmsgpack.unpack(values[1]), values[2]
  end
  return {}, ''
end
