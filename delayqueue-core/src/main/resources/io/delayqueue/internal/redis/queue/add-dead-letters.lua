-- Stores items that a feed could not parse as dead letters.
-- Keys:      meta, dead (dead-letter keys by time), dead-ids (dead-letter keys by id), dead-records, dead-errors
-- Arguments: from [6], each item's id, record and error.
-- Result:    one Outcome byte per item.
-- On retry:  returns the same result, and stores nothing again.
--include open-partition
--include save-result
--include add-dead-letter
local partition, rejection = openPartition()
if rejection then
  return rejection
end
if not partition.savedResult then
  for i = 6, #ARGV, 3 do
    local message = decodeRecord(ARGV[i + 1])
    message.error = ARGV[i + 2]
    addDeadLetter(ARGV[i], message)
  end
end
return saveResult(partition, partition.savedResult or string.char(Outcome.CREATED):rep((#ARGV - 5) / 3))
