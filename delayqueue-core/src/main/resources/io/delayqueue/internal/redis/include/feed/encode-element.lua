-- Encodes a value as an element of an RDelayedQueue, in Redisson's layout. The id is fixed instead of random, so equal
-- values are the same member, and one can be replaced or removed without a search.
local FIXED_ID = '\0\0\0\0\0\0\0\0'

local function encodeElement(value)
  return struct.pack('Bc0Lc0', #FIXED_ID, FIXED_ID, #value, value)
end
