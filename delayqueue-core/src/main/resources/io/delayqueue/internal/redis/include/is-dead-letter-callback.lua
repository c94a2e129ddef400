-- A dead-letter callback is a message whose delivery calls onDead. It is stored under its dead letter's key.
local function isDeadLetterCallback(key)
  return key:find('\255%d') ~= nil
end
