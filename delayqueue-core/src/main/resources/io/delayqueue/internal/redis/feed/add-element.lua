-- Adds a value to an RDelayedQueue, which stores it as an element: an id followed by the value.
-- Keys:      sorted-set (its elements by due time), offers (its list of the same elements in insertion order)
-- Arguments: [1] the value  [2] the delay in ms  [3] the RDelayedQueue's channel  [4] an element to replace, or empty
--            From [5], values to replace, which this script may have added.
-- Result:    the due time in epoch ms.
-- On retry:  restarts the delay, or adds the value again if it has been taken.
--include read-clock
--include feed/encode-element
--include feed/remove-elements
local element, delayMillis, channel = encodeElement(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
-- A delay is rounded up, so that no value is delivered early.
local dueTime = delayMillis > 0 and math.ceil(preciseNow) + delayMillis or now
if redis.call('ZADD', KEY.sorted_set, formatInt(dueTime), element) == 1 then
  redis.call('RPUSH', KEY.offers, element)
end
removeElements(ARGV, 4, element)
if redis.call('ZRANK', KEY.sorted_set, element) == 0 then
  redis.pcall('PUBLISH', channel, formatInt(dueTime))
end
return dueTime
