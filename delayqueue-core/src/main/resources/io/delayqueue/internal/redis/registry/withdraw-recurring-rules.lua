-- Withdraws an instance's declarations of rules. A rule that no other instance declares is backdated by the timeout.
-- Keys:      declared (rules by time of last declaration), declarers (the same for each instance's rules)
-- Arguments: [1] the instance's id. [2] the timeout of a declaration. From [3]: the rules.
-- Result:    empty.
-- On retry:  has the same effect.
--include read-clock

local timedOutAt = formatInt(now - ARGV[2])
for i = 3, #ARGV do
  redis.call('ZREM', KEY.declarers, ARGV[1] .. ' ' .. ARGV[i])
end
local isDeclared = {}
for _, member in ipairs(redis.call('ZRANGE', KEY.declarers, '(' .. timedOutAt, '+inf', 'BYSCORE')) do
  isDeclared[member:match(' (.*)')] = true
end
for i = 3, #ARGV do
  if not isDeclared[ARGV[i]] then
    redis.call('ZADD', KEY.declared, 'XX', timedOutAt, ARGV[i])
  end
end
return ''
