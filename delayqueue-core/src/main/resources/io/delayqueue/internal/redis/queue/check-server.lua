-- Reads the server properties that start-up validates. It uses INFO, because managed servers deny CONFIG.
-- Keys:      waiting, only to select the shard
-- Arguments: none.
-- Result:    the error for a command of Redis 6.2, or empty if the server has it; its version; its eviction policy; its
--            run id, if it is a master. The last three are empty if the server does not report them.
-- On retry:  read-only.
local function readInfoField(section, field)
  local text = redis.pcall('INFO', section)
  return type(text) == 'string' and text:match(field .. ':(%S+)') or ''
end

-- Probes a command of Redis 6.2, because a managed server may report a different version from the one that it runs.
local probeError = redis.pcall('ZMSCORE', KEY.waiting, '').err or ''
return {
  probeError:lower():find('unknown') and probeError or '',
  readInfoField('server', 'redis_version'),
  readInfoField('memory', 'maxmemory_policy'),
  readInfoField('replication', 'role') == 'master' and readInfoField('server', 'run_id') or '',
}
