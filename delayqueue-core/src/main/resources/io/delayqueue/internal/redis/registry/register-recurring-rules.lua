-- Records the current time for the rules that an instance declares with @Recurring, and removes obsolete rules.
-- Keys:      declared (rules by time of last declaration), declarers (the same for each instance's rules)
-- Arguments: [1] the instance's id. [2] the timeout of a declaration. [3] the number of declared rules.
--            From [4]: those rules, then the rules to remove.
-- Result:    Redis's time; all registered rules, each followed by the time at which it was last declared.
-- On retry:  updates the times again.
--include read-clock

-- At maxmemory Redis checks only a script's first write, and accepts a deletion, so that comes first.
redis.call('ZREMRANGEBYSCORE', KEY.declarers, '-inf', formatInt(now - ARGV[2]))
for i = 4, #ARGV do
  if i <= 3 + tonumber(ARGV[3]) then
    redis.call('ZADD', KEY.declared, formatInt(now), ARGV[i])
    redis.call('ZADD', KEY.declarers, formatInt(now), ARGV[1] .. ' ' .. ARGV[i])
  else
    redis.call('ZREM', KEY.declared, ARGV[i])
  end
end
return { now, redis.call('ZRANGE', KEY.declared, '0', '-1', 'WITHSCORES') }
