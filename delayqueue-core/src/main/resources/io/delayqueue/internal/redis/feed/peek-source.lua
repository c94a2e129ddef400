-- Checks a source for items, with as few commands as possible.
-- Keys:      list, sorted-set; a source that has only one of them passes it as both
-- Arguments: [1] the source's kind: LIST, SORTED_SET or DELAYED_QUEUE, which has both keys.
-- Result:    'ready' if the list has items; otherwise the sorted set's first score, or empty.
-- On retry:  read-only.
if ARGV[1] ~= 'SORTED_SET' then
  -- EXISTS counts a repeated key twice, so the result is a bit mask: 1 for the sorted set, 2 for the list.
  local existsMask = redis.call('EXISTS', KEY.list, KEY.list, KEY.sorted_set)
  if existsMask ~= 1 then
    return existsMask == 0 and '' or 'ready'
  end
end
return redis.call('ZRANGE', KEY.sorted_set, '0', '0', 'WITHSCORES')[2] or ''
