-- Makes a partition's consumers poll now.
-- Keys:      meta
-- Arguments: [1] ignored. [2] the wake-up channel. [3] the partition's hash tag.
-- Result:    empty.
-- On retry:  publishes another wake-up.
--include publish-wakeup
publishWakeup()
return ''
