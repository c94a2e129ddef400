-- A script reads no further record once it has read this many bytes.
local MAX_READ_BYTES = Limit.MAX_BATCH_BYTES

-- Records of at least this size are indexed in `large`. A full batch of smaller ones fits in MAX_READ_BYTES.
local LARGE_RECORD_BYTES = MAX_READ_BYTES / Limit.MAX_BATCH_SIZE

-- Consumers read even an idle partition more often than this, so a message that is due later needs no wake-up.
local WAKEUP_HORIZON_MILLIS = 30000
