-- A held change is a command that a transaction has prepared. It takes effect on release (commit), and is dropped on
-- discard (rollback). `held` maps an id to its held changes, oldest first. Each is an array with these indexes.
-- TRANSACTION is '' once the change is in doubt (no outcome was reported by DEADLINE). SCHEDULED_FOR is the requested
-- time, present only if that was earlier than DUE_TIME. A moved message that has failed has its stack trace's
-- FINGERPRINT and text here, because a held change can be dropped without releasing a reference in `stacks`.
local TRANSACTION, KIND, DUE_TIME, DEADLINE, RECORD, SCHEDULED_FOR, FINGERPRINT, STACK_TRACE = 1, 2, 3, 4, 5, 6, 7, 8

-- A transaction's change that stays held in doubt has its former TRANSACTION and KIND here, for a late outcome.
local ORIGINAL_TRANSACTION, ORIGINAL_KIND = 9, 10

-- Set on a cancel that was held as CANCEL_PRIMARY.
local KEEPS_ONE_OFF_RUNS = 11

-- Set once a change with a transaction log has timed out: the total by which DEADLINE was extended to await a resolver.
local LOG_WAIT_MILLIS = 12

-- On a cancel that is timing out: the last one-off run that has been marked as in doubt.
local ONE_OFF_CURSOR = 13

-- Set on a cancel once a later schedule has stored the id's message, which then exists after either outcome.
local IS_SUPERSEDED = 14

-- Set on an in-doubt change of a series that is never released, and stays held until DEADLINE only for a late outcome.
local AWAITS_LATE_OUTCOME = 15

-- Whether `change` also cancels the replayed occurrences and extra runs of its id.
local function cancelsOneOffRuns(change)
  return change[KIND] == CommandKind.CANCEL and not change[KEEPS_ONE_OFF_RUNS]
end

-- An in-doubt message whose id is in use is stored as a copy under getCopyKey(id). A held change of this KIND points to
-- the copy, so that a later schedule or cancel of the id also cancels it.
local IN_DOUBT_COPY = 0

-- Byte 255 never occurs in UTF-8, so this key cannot collide with an id.
local function getCopyKey(id)
  return id .. '\255'
end
