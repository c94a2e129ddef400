-- Lists one page of running messages, ordered by lease expiry time.
-- Keys:      meta, leases, claims (each lease's messages), messages,
--            successors (pending replacements of running messages),
--            blocked (due messages that a claim may not take yet)
-- Arguments: [6] and [7] the cursor's expiry time and key, or both empty. The key is the lease's token, byte 0 and the
--            claim's index in the lease (1 byte). [8] the maximum number of rows.
-- Result:    the next cursor, or {} at the end; for each message its cursor and summary row.
-- On retry:  read-only.
--include open-partition
--include scan-leases
--include summarize-active-message
--include read-lease
local _, rejection = openPartition()
if rejection then
  return rejection
end
local limit, page, budget = tonumber(ARGV[8]), {}, newReadBudget()
local cursorToken, cursorClaimIndex = ARGV[7]:sub(1, -3), ARGV[7]:byte(-1)
local firstRank = ARGV[6] == '' and 0 or findLeaseRank(ARGV[6], cursorToken)
-- Every lease has an unsettled claim, but the previous page may have listed all those of the first lease.
local leases = readLeaseRange(formatInt(firstRank), formatInt(firstRank + limit + 1))
for leaseIndex = 1, #leases, 2 do
  local token, expiry = leases[leaseIndex], tonumber(leases[leaseIndex + 1])
  local entries, openMask = readLease(token)
  for i = token == cursorToken and cursorClaimIndex + 1 or 1, #openMask do
    if openMask:byte(i) == 1 then
      if #page == limit then
        return { page[limit][1], page }
      end
      local row = summarizeActiveMessage(budget, entries[2 * i - 1], 'RUNNING', entries[2 * i])
      page[#page + 1] = { { expiry, token .. string.char(0, i) }, row }
    end
  end
end
return { {}, page }
