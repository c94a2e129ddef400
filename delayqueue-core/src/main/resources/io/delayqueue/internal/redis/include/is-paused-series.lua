-- Whether the message of `key` is a paused series (recurring message). A copy under a key with a suffix, such as a
-- dead-letter callback, can have the attribute too, but is never paused. `attributes` may be nil.
local function isPausedSeries(key, attributes)
  return attributes and attributes[Attribute.PAUSED] and not key:find('\255', 1, true)
end
