-- Computes a cumulative histogram of the waiting messages' due times.
-- Keys:      meta, waiting
-- Arguments: from [6], each interval's end in ascending order: epoch ms, or '+' and the ms from now.
-- Result:    Redis's time; the number due now; the number due before each interval's end; the number waiting.
-- On retry:  read-only.
--include open-partition
--include query-waiting
local partition, rejection = openPartition()
if rejection then
  return rejection
end
local waitingCount = redis.call('ZCARD', KEY.waiting)
local dueCount = countDueBy(partition, now)
local result = { now, dueCount }
for i = 6, #ARGV do
  local endTime = ARGV[i]:sub(1, 1) == '+' and now + ARGV[i]:sub(2) or tonumber(ARGV[i])
  if dueCount < waitingCount and endTime > now then
    dueCount = countDueBy(partition, endTime - 1)
  end
  result[#result + 1] = dueCount
end
result[#result + 1] = waitingCount
return result
