-- Each function appends to `array` and returns it. If `array` is nil it creates one, so an unused array costs no table.
local function appendValue(array, value)
  if not array then
    return { value }
  end
  array[#array + 1] = value
  return array
end

-- For a flat array of pairs, such as the scores and members of a ZADD.
local function appendPair(array, first, second)
  if not array then
    return { first, second }
  end
  local length = #array
  array[length + 1], array[length + 2] = first, second
  return array
end
