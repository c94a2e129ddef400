-- Records whether the schedule of a @Recurring job was paused because of its configuration, and not by an operator.
-- Keys:      suspended-jobs
-- Arguments: [1] the job's name. [2] 1 to set the mark, or 0 to remove it.
-- Result:    empty.
-- On retry:  has the same effect.

-- At maxmemory Redis checks only a script's first write, and accepts a deletion, so that comes first.
redis.call('HDEL', KEY.suspended_jobs, ARGV[1])
if ARGV[2] == '1' then
  redis.call('HSET', KEY.suspended_jobs, ARGV[1], '1')
end
return ''
