-- Removes messages that another queue holds for a move, unless they changed after copy-waiting-messages.lua read them,
-- or may no longer be moved.
-- Keys:      meta, waiting, messages, successors (pending replacements of running messages),
--            held (uncommitted changes by id), holds (deadlines of uncommitted changes),
--            large (sizes of large records), stacks (stack traces),
--            group-order (each group's messages in order), group-turns (next poll time by group),
--            group-running (claim count by group), group-reserved (positions of messages that are not waiting yet),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: from [6], each message's key, due time and the SHA-1 of its record, in the order of each group.
-- Result:    one byte per message: 1 if it was removed, otherwise 0.
-- On retry:  returns the saved result.
--include open-partition
--include apply-command
--include leave-queue
--include save-result
--include allow-writes-at-maxmemory
--include get-original-due-time
local partition, rejection = openPartition()
if rejection then
  return rejection
end
allowWritesAtMaxmemory()
if partition.savedResult then
  return saveResult(partition, partition.savedResult)
end

local cache, leavingCounts, results, retainedBytes = newStateCache(partition), {}, {}, 0
for i = 6, #ARGV, 3 do
  local key = ARGV[i]
  -- The page was within the read limit, but its messages may have been replaced by larger ones. The rest then stays.
  local record = retainedBytes < MAX_READ_BYTES
    and getOriginalDueTime(key, (decodeWaitingScore(redis.call('ZSCORE', KEY.waiting, key) or -1)))
    == tonumber(ARGV[i + 1])
    and redis.call('HGET', KEY.messages, key)
  local isRemovable = record and redis.sha1hex(record) == ARGV[i + 2] and tryLeaveQueue(leavingCounts, key, decodeRecord(record))
  if isRemovable then
    loadStates(cache, { key }, 1, 1, { record })
    cancelMessage(cache, key)
    if key:sub(-1) == '\255' then
      -- The only held changes of the id are the markers of this in-doubt copy.
      redis.call('HDEL', KEY.held, key:sub(1, -2))
      redis.call('ZREM', KEY.holds, key:sub(1, -2))
    end
  elseif record then
    retainedBytes = retainedBytes + #record
  end
  results[#results + 1] = isRemovable and 1 or 0
end
flushStateCache(cache)
if #cache.cancelledKeys > 0 then
  -- Lets a search of all queues detect that it may have missed a message: see queue/find-stored-ids.lua.
  redis.call('HINCRBY', KEY.meta, 'moved', '1')
end
return saveResult(partition, string.char(unpack(results)))
