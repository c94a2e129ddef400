-- Removes an element, or the variants of a value, from an RDelayedQueue.
-- Keys:      sorted-set (its elements by due time), offers (its list of the same elements in insertion order)
-- Arguments: [1] an element, or empty. From [2], values that add-element.lua may have added.
-- Result:    1 if any existed, otherwise 0.
-- On retry:  returns 0.
--include feed/remove-elements
return removeElements(ARGV, 1, nil) and 1 or 0
