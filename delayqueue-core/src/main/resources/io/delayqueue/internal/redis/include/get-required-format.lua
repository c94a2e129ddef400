-- The trigger kind, in the two lowest bits of a rule's first byte, that 0.2.0 cannot read. See RecurrenceRuleCodec.
local EXTENDED_TRIGGER_KIND = 3

-- Returns the format that a message needs, if it has options. `attributes` are those of its record.
local function getRequiredFormat(attributes)
  return (attributes[Attribute.RETRY_DELAYS] or attributes[Attribute.TIMEOUT]
    or attributes[Attribute.RULE] and (attributes[Attribute.RULE]:byte(1) or 0) % 4 == EXTENDED_TRIGGER_KIND)
    and Format.NEWEST or Format.MESSAGE_OPTIONS
end
