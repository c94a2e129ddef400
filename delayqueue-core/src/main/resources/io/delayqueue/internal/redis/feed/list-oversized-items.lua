-- Lists a source's oversized items, except those whose batch has not been acknowledged yet.
-- Keys:      oversized (items too large to return, by id), batches (leased items by batch name)
-- Arguments: none.
-- Result:    the ids; a random sample if there are more than MAX_ITEMS, so that repeated calls reach every item.
-- On retry:  read-only.
local MAX_ITEMS = '1000'
local ids = {}
for _, id in ipairs(redis.call('HRANDFIELD', KEY.oversized, MAX_ITEMS)) do
  -- An id is a batch name, a hyphen and a number.
  local batchName = id:match('^(.+)%-%d+$')
  if batchName and redis.call('HEXISTS', KEY.batches, batchName) == 0 then
    ids[#ids + 1] = id
  end
end
return ids
