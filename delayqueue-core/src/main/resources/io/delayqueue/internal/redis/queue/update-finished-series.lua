-- Adds or removes finished series (recurring messages), for a change of the partition count. An added one does not
-- replace a newer entry.
-- Keys:      meta, finished (when each finished series was last scheduled), finished-series (their rules and states)
-- Arguments: [1] 'add', then the id, time, and rule and state of each series; or 'remove', then the ids.
-- Result:    empty.
-- On retry:  idempotent.
--include read-clock
--include remember-finished-series
if ARGV[1] == 'remove' then
  forgetFinishedSeries({ unpack(ARGV, 2) })
  return ''
end
for i = 2, #ARGV, 3 do
  local id, time = ARGV[i], tonumber(ARGV[i + 1])
  if time > (tonumber(redis.call('ZSCORE', KEY.finished, id)) or 0) and ARGV[i + 2] ~= '' then
    local rule, stateOffset = struct.unpack('>I2c0', ARGV[i + 2])
    rememberFinishedSeries(id, rule, ARGV[i + 2]:sub(stateOffset), time)
  end
end
return ''
