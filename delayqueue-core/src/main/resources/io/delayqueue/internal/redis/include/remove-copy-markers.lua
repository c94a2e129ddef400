-- Keys include: held (uncommitted changes by id), holds (deadlines of uncommitted changes)
--include cache-held-changes

-- Removes the held changes that point to the in-doubt copies among `finishedKeys`, whose ids would still count as held.
local function removeCopyMarkers(partition, finishedKeys)
  for i = 1, #finishedKeys do
    if finishedKeys[i]:byte(-1) == 255 then
      local id, heldCache, retainedChanges = finishedKeys[i]:sub(1, -2), newHeldCache(newStateCache(partition)), {}
      loadHeldChanges(heldCache, { id }, 1, 1)
      for _, change in ipairs(heldCache.changesById[id] or {}) do
        retainedChanges[#retainedChanges + 1] = change[KIND] ~= IN_DOUBT_COPY and change or nil
      end
      setHeldChanges(heldCache, id, retainedChanges)
      flushHeldCache(heldCache)
    end
  end
end
