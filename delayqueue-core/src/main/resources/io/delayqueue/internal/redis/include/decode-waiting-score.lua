-- A message's score in `waiting` is its band times BAND_WIDTH, plus its due time. A claim by score reads only UNGROUPED_BAND.
-- A grouped message is claimed only through its group, and a paused series (recurring message) is never claimed.
local BAND_WIDTH = 1e14
local UNGROUPED_BAND, GROUPED_BAND, PAUSED_BAND = 0, 1, 2

-- The lowest score of GROUPED_BAND.
local GROUP_SCORE_OFFSET = 1e14

-- Returns the due time and the band.
local function decodeWaitingScore(score)
  score = tonumber(score)
  if score < BAND_WIDTH then
    return score, UNGROUPED_BAND
  end
  return score % BAND_WIDTH, (score - score % BAND_WIDTH) / BAND_WIDTH
end
