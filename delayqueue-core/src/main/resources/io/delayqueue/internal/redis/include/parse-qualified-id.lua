--include is-one-off-run

-- A qualified id addresses one of the messages that are stored under an id, byte 255 and a suffix; see MessageKey.
-- Returns that key, or nil if `text` does not have the form. A message whose own id is `text` takes precedence.
local function parseQualifiedId(text)
  if not text:find('#', 2, true) then
    return nil
  end
  local id, qualifier = text:match('^(.+)#(.*)$')
  local kind, timeAndSerial = qualifier:match('^(%l+)%-(' .. ('%d'):rep(13) .. '%-' .. ('%d'):rep(12) .. ')$')
  local suffix = qualifier == 'in-doubt-copy' and '' or (kind == 'replay' or kind == 'run') and qualifier
    or kind == 'callback' and timeAndSerial
  return suffix and id .. '\255' .. suffix or nil
end

-- The inverse of parseQualifiedId, for a `key` with a suffix.
local function toQualifiedId(key)
  local id, suffix = key:match('^([^\255]*)\255(.*)$')
  return id .. (suffix == '' and '#in-doubt-copy' or isOneOffRun(key) and '#' or '#callback-') .. suffix
end
