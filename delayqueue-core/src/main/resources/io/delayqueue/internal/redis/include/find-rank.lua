-- Finds a cursor's rank in a sorted set by binary search. It works if the cursor's member has been removed, and stays
-- fast if many members share its score.

-- Compares by bytes, as sorted sets do. Lua's `<` follows the server's locale.
local function sortsBefore(left, right)
  for i = 1, math.min(#left, #right) do
    if left:byte(i) ~= right:byte(i) then
      return left:byte(i) < right:byte(i)
    end
  end
  return #left < #right
end

-- Returns the number of entries before (`score`, `member`). `countUpTo(bound)` must be the set's ZCOUNT from -inf, and
-- `readRange(firstRank, lastRank)` its ZRANGE.
local function findRank(score, member, countUpTo, readRange)
  local low, high = countUpTo('(' .. score), countUpTo(score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if sortsBefore(readRange(formatInt(middle), formatInt(middle))[1], member) then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end
