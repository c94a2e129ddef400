-- The meta field `stuck` has one entry for each consumer with stuck handlers, which ignore their interrupt: the time of
-- the report, the consumer's name, and the report, which only Java decodes.
--include read-clock
local STUCK_ENTRY_FORMAT = '>dI2c0I4c0'
-- Consumers repeat a report every 2 s, so an older one is from a process that has exited.
local STUCK_REPORT_TIMEOUT_MILLIS, MAX_STUCK_REPORTS = 6000, 100

-- Returns the entries of `field` that have not timed out, each as { reportedAt, consumer, report }.
local function readStuckReports(field)
  local entries, offset = {}, 1
  while field and offset <= #field and #entries < MAX_STUCK_REPORTS do
    local reportedAt, consumer, report
    reportedAt, consumer, report, offset = struct.unpack(STUCK_ENTRY_FORMAT, field, offset)
    if math.abs(now - reportedAt) <= STUCK_REPORT_TIMEOUT_MILLIS then
      entries[#entries + 1] = { reportedAt, consumer, report }
    end
  end
  return entries
end
