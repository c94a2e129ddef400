--include feed/encode-element

-- Removes from an RDelayedQueue the element `arguments[firstIndex]`, unless it is empty or `retainedElement`, and the
-- values in all later arguments. Returns whether any existed. Only an existing element costs a traversal of `offers`.
local function removeElements(arguments, firstIndex, retainedElement)
  local wasRemoved = false
  for i = firstIndex, #arguments do
    local element = i == firstIndex and arguments[i] or encodeElement(arguments[i])
    if element ~= '' and element ~= retainedElement and redis.call('ZREM', KEY.sorted_set, element) == 1 then
      redis.call('LREM', KEY.offers, '1', element)
      wasRemoved = true
    end
  end
  return wasRemoved
end
