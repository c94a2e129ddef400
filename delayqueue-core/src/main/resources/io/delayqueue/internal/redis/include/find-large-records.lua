-- Redis copies every record that a script reads, so scripts check sizes first if any record may be large.
-- Keys include: large (sizes of large records), stacks (stack traces)
--include limits

local function readAnyLargeOrStack(partition)
  partition.anyLargeOrStack = redis.call('EXISTS', KEY.large, KEY.stacks) > 0
  return partition.anyLargeOrStack
end

-- Whether any message is large or references a stack trace. Most partitions have neither, and skip both kinds of update.
local function hasLargeRecordsOrStacks(partition)
  return partition.anyLargeOrStack or (partition.anyLargeOrStack == nil and readAnyLargeOrStack(partition))
end

-- Whether large records may be missing from `large`. Version 0.1.0 had no such index, and stored only the maximum
-- record size, in the field `largest` of `meta`.
local function hasUnindexedLargeRecords(partition)
  return partition.maxUnindexedBytes and tonumber(partition.maxUnindexedBytes) > LARGE_RECORD_BYTES
end

-- Returns the sizes of the large records among ids[firstIndex..lastIndex] as a sparse array from 1, or nil if none is large.
local function findLargeRecordSizes(partition, ids, firstIndex, lastIndex)
  local sizes = nil
  if hasUnindexedLargeRecords(partition) then
    sizes = {}
    for i = firstIndex, lastIndex do
      sizes[i - firstIndex + 1] = redis.call('HSTRLEN', KEY.messages, ids[i])
    end
  elseif hasLargeRecordsOrStacks(partition) then
    for i, size in ipairs(redis.call('ZMSCORE', KEY.large, unpack(ids, firstIndex, lastIndex))) do
      if size then
        sizes = sizes or {}
        sizes[i] = tonumber(size)
      end
    end
  end
  return sizes
end
