-- Sets a key that expires after 1 ms, to test that expiry events arrive. The next call accesses the key, so that its
-- event does not have to wait for Redis's active expiry cycle.
-- Keys:      canary (the probe key)
-- Arguments: none.
-- Result:    1.
-- On retry:  causes one more event.
redis.call('SET', KEY.canary, '', 'PX', '1', 'NX')
return 1
