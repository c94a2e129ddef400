--include held-change-fields

-- A move holds its messages in the target queue under a transaction id with this prefix.
local MOVE_TRANSACTION_PREFIX = 'move:'

local function isMoveHold(change)
  return change[TRANSACTION]:sub(1, #MOVE_TRANSACTION_PREFIX) == MOVE_TRANSACTION_PREFIX
end

-- Whether `change` belongs to a transaction that has not timed out.
local function isTransactionHold(change)
  return change[TRANSACTION] ~= '' and not isMoveHold(change)
end
