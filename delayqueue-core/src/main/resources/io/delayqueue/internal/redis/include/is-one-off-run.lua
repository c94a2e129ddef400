-- Whether `key` is that of a replayed occurrence (suffix `replay-`) or an extra run (suffix `run-`) of a recurring message.
-- Both run once, never expire, and are cancelled with their series.
local function isOneOffRun(key)
  return key:find('\255r', 1, true) ~= nil
end
