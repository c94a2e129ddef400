-- Compares and sets the application that owns the name of a @Recurring job. An empty owner stands for none.
-- Keys:      job-owners (name -> application)
-- Arguments: [1] the job's name. [2] the expected owner. [3] the new owner.
-- Result:    1 if the expected owner was replaced, else 0.
-- On retry:  returns 0, and changes nothing.
if (redis.call('HGET', KEY.job_owners, ARGV[1]) or '') ~= ARGV[2] then
  return 0
end
-- At maxmemory Redis checks only a script's first write, and accepts a deletion, so that comes first.
redis.call('HDEL', KEY.job_owners, ARGV[1])
if ARGV[3] ~= '' then
  redis.call('HSET', KEY.job_owners, ARGV[1], ARGV[3])
end
return 1
