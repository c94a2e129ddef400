-- Returns values[1], values[1 + stride], ..., omitting those larger than `maxBytes`.
local function filterBySize(values, stride, maxBytes)
  local smallValues = {}
  for i = 1, #values, stride do
    if #values[i] <= maxBytes then
      smallValues[#smallValues + 1] = values[i]
    end
  end
  return smallValues
end
