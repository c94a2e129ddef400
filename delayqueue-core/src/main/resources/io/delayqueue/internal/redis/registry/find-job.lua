-- Reads what is registered about the name of a @Recurring job.
-- Keys:      job-owners (name -> application), suspended-jobs
-- Arguments: [1] the job's name.
-- Result:    the owner, or empty; 1 if the job is suspended.
-- On retry:  read-only.
return { redis.call('HGET', KEY.job_owners, ARGV[1]) or '', redis.call('HEXISTS', KEY.suspended_jobs, ARGV[1]) }
