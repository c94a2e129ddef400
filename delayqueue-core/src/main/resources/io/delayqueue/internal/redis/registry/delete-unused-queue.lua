-- Deletes a queue that is empty and idle. A later request gets 'unopened' and recreates the queue with a newer epoch,
-- which fences every earlier request. A queue with several partitions is kept, because that count is configuration.
-- So is one that remembers a finished series (recurring message).
-- Large keys take several calls, and the queue stays usable between them.
-- Keys:      of partition 0: meta, messages, holds (deadlines of uncommitted changes), dead (dead-letter keys by time),
--            leases, consumers, renewals (extended transaction deadlines), large (sizes of large records),
--            stacks (stack traces), series (ids of recurring messages),
--            history (results of finished messages), group-turns (next poll time by group),
--            group-windows (grown claim windows by group),
--            group-resting (rate-limited groups), group-reserved (positions of messages that are not waiting yet),
--            secondary (keys of one-off runs and in-doubt copies), blocked (due messages that a claim may not take yet)
-- Arguments: [1] the minimum ms since the last write. [2] the minimum ms since the last consumer heartbeat.
--            [3] 'true' in the first call of a deletion. [4] the result of list-instances.lua, or empty if [2] exceeds the
--            heartbeat interval of an idle consumer.
-- Result:    1 if the queue no longer exists; 2 if the deletion needs another call; otherwise 0.
-- On retry:  idempotent.
--include read-clock
--include record-failures
--include list-live-consumers
--include remember-finished-series
local BATCH_SIZE = 256

local function isWithin(windowMillis, time)
  return math.abs(now - tonumber(time)) < tonumber(windowMillis)
end

local meta = redis.call('HMGET', KEY.meta, 'format', 'epoch', 'partitions', 'paused')
if redis.call('EXISTS', KEY.messages, KEY.holds, KEY.dead, KEY.leases) > 0 then
  return 0
elseif not meta[1] then
  return 1
elseif tonumber(meta[1]) > Format.NEWEST or isWithin(ARGV[1], meta[2]) or meta[3] ~= '1' or meta[4] then
  return 0
end
local heartbeatTime = redis.call('ZRANGE', KEY.consumers, '-1', '-1', 'WITHSCORES')[2]
if heartbeatTime and (isWithin(ARGV[2], heartbeatTime) or (ARGV[4] ~= '' and listLiveConsumers(0, ARGV[4])[1])) then
  return 0
end
-- Each client's idempotency record has the time of its last request, which it may still retry.
local metaEntries = redis.call('HRANDFIELD', KEY.meta, formatInt(BATCH_SIZE), 'WITHVALUES')
for i = 1, #metaEntries, 2 do
  if metaEntries[i]:sub(1, 1) == '@' and isWithin(ARGV[1], (struct.unpack('>d', metaEntries[i + 1], 9))) then
    return 0
  end
end

if not removeExpiredFinishedSeries() then
  return 2
elseif redis.call('EXISTS', KEY.finished) == 1 then
  return 0
end

-- The documented ACL user may not run DEL, but Redis deletes a key that becomes empty. Each of these functions deletes
-- one batch, and returns whether that was the last.

-- Deletes idempotency records and stale id locks, the only fields of `meta` whose number is unbounded.
local function deleteMetaFields()
  if #metaEntries < 2 * BATCH_SIZE then
    -- The sample was the whole hash, which the last call deletes.
    return true
  end
  for i = 1, #metaEntries, 2 do
    if metaEntries[i]:sub(1, 1) == '@' or metaEntries[i]:find('^lock:') then
      redis.call('HDEL', KEY.meta, metaEntries[i])
    end
  end
  return false
end

local function deleteStacks()
  local fields = redis.call('HRANDFIELD', KEY.stacks, formatInt(BATCH_SIZE))
  return #fields == 0 or redis.call('HDEL', KEY.stacks, unpack(fields)) < BATCH_SIZE
end

local function deleteSortedSets()
  local lastRank = formatInt(BATCH_SIZE - 1)
  return BATCH_SIZE > math.max(
    redis.call('ZREMRANGEBYRANK', KEY.consumers, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.renewals, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.large, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.secondary, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.series, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.blocked, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.group_turns, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.group_windows, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.group_reserved, '0', lastRank),
    redis.call('ZREMRANGEBYRANK', KEY.group_resting, '0', lastRank))
end

-- Deletes the oldest entries first, so that the history is consistent if the queue is used again before the next call.
local function deleteHistory()
  local history = readHistoryState('')
  if not (evictOldestFields(history, math.huge) and evictOldestFailures(history, math.huge)) then
    saveHistoryState(history)
    return false
  end
  local fields = redis.call('HRANDFIELD', KEY.history, formatInt(BATCH_SIZE))
  return #fields == 0 or redis.call('HDEL', KEY.history, unpack(fields)) < BATCH_SIZE
end

if not (deleteMetaFields() and deleteStacks() and deleteSortedSets() and deleteHistory()) then
  if ARGV[3] == 'true' then
    -- A deleted idempotency record no longer rejects its client's stale requests, so a newer epoch must.
    redis.call('HINCRBY', KEY.meta, 'epoch', '1')
  end
  return 2
end
for i = 1, #metaEntries, 2 do
  redis.call('HDEL', KEY.meta, metaEntries[i])
end
return 1
