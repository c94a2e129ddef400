// Badges, links and time labels that the lists and the details dialog share.
/** @import {Result, Summary} from "./types.js" */
import { createBadge, h, createMutedText } from "./dom.js";
import { formatTimestampWithOffset, formatRelativeTime } from "./format.js";
import { getRedisTime } from "./polling.js";
import { toHref, getRoute } from "./route.js";

/** @type {Record<Summary["state"] | Result, [text: string, tone: string]>} */
const STATE_LABELS = {
  WAITING: ["Waiting", "accent"],
  RUNNING: ["Running", "good"],
  HELD: ["Held", "warn"],
  DEAD: ["Dead", "bad"],
  DONE: ["Done", "good"],
  FAILED: ["Failed", "bad"],
  EXPIRED: ["Expired", "warn"],
  SKIPPED: ["Skipped", "warn"],
  CANCELLED: ["Cancelled", ""],
  PURGED: ["Purged", ""],
};

/** @param {keyof typeof STATE_LABELS} state */
export const createStateBadge = (state) => createBadge(...STATE_LABELS[state]);

/** Returns the URL fragment that opens the message's details over the current page. @param {Summary} message */
export const getDetailsHref = ({ queueCode, id, ref }) => toHref({ ...getRoute(), open: id, in: queueCode, ref });

/** @param {Summary} message */
export const createMessageLink = (message) => h("a", { class: "id", href: getDetailsHref(message) }, message.id);

/** @param {string | null} time */
export const createTimeLabel = (time) =>
  time &&
  h(
    "time",
    { datetime: time },
    formatTimestampWithOffset(time),
    " ",
    createMutedText(formatRelativeTime(time, getRedisTime())),
  );
