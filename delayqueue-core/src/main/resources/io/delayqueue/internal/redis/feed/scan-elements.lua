-- Reads one page of an RDelayedQueue's elements.
-- Keys:      sorted-set (its elements by due time)
-- Arguments: [1] the ZSCAN cursor  [2] the maximum size of an element in the reply, in bytes
-- Result:    the next cursor; the elements.
-- On retry:  read-only.
--include feed/filter-by-size
local PAGE_SIZE = '250'
local page = redis.call('ZSCAN', KEY.sorted_set, ARGV[1], 'COUNT', PAGE_SIZE)
return { page[1], filterBySize(page[2], 2, tonumber(ARGV[2])) }
