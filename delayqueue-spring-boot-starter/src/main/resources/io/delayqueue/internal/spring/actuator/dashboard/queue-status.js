// A queue's status badge, status warning and pause button.
/** @import {Child} from "./dom.js" */
/** @import {Queue, Trouble} from "./types.js" */
import { post } from "./api.js";
import { createActionButton } from "./dialogs.js";
import { createBadge, h, createNotice, createErrorDetails } from "./dom.js";
import { abbreviateError, pluralize, formatDuration } from "./format.js";
import { toHref } from "./route.js";

/** @param {string} code @param {string} [text] @param {string} [list] */
export const createQueueLink = (code, text = code, list) => h("a", { href: toHref({ queue: code, list }) }, text);

/** @param {Queue} queue */
const formatOverdue = ({ counts }) => pluralize(counts.overdue, "overdue message");

/** @param {Queue} queue */
const describeBacklog = (queue) => `It has ${formatOverdue(queue)}, up to ${formatDuration(queue.counts.lag)} late.`;

/** @param {Queue} queue @returns {Child[]} */
const describeStuckHandlers = ({ stuckHandlers, longestStuckHandlers }) => [
  `has ${pluralize(stuckHandlers, "stuck handler")}. A handler that ignores its interrupt keeps its message until it returns or its instance exits.`,
  ...longestStuckHandlers.map(({ id, consumer, runningTime }) =>
    h("div", {}, h("bdi", { class: "id" }, id), ` has run for ${formatDuration(runningTime)} on ${consumer}.`),
  ),
];

/** @type {Record<Trouble, {name: string, tone: string, describe: (queue: Queue) => Child[]}>} */
const STATUS_LABELS = {
  INCOMPLETE: {
    name: "Incomplete",
    tone: "bad",
    describe: ({ problem }) => [
      "cannot be read in full, so its figures may be too low.",
      createErrorDetails(problem ?? ""),
    ],
  },
  NO_CONSUMER: {
    name: "No consumer",
    tone: "bad",
    describe: (queue) => [
      `has ${formatOverdue(queue)} and no consumer. Is its code mistyped, or its application down?`,
    ],
  },
  STUCK: { name: "Stuck", tone: "bad", describe: describeStuckHandlers },
  FAILING: {
    name: "Failing",
    tone: "bad",
    describe: ({ commonError }) =>
      commonError
        ? ["is failing, most often with ", h("bdi", { class: "id" }, abbreviateError(commonError))]
        : ["is failing."],
  },
  RATE_LIMITED: {
    name: "Rate limited",
    tone: "warn",
    describe: (queue) => [`is held by its rate limit. ${describeBacklog(queue)}`],
  },
  WORKERS_BUSY: {
    name: "Workers busy",
    tone: "warn",
    describe: (queue) => [
      `has all its workers busy. ${describeBacklog(queue)} Raise its concurrency, or add instances.`,
    ],
  },
  BLOCKED_GROUPS: {
    name: "Blocked groups",
    tone: "warn",
    describe: (queue) => [
      "has ",
      createQueueLink(queue.code, pluralize(queue.blockedGroups, "blocked group"), "groups"),
      `, each behind a message that failed. ${describeBacklog(queue)}`,
    ],
  },
  BEHIND: { name: "Behind", tone: "warn", describe: (queue) => [`is behind. ${describeBacklog(queue)}`] },
  PAUSED: { name: "Paused", tone: "warn", describe: (queue) => [`is paused, with ${formatOverdue(queue)}.`] },
};

/** @param {Queue} queue */
export function createStatusBadge({ trouble, consumers }) {
  if (trouble) return createBadge(STATUS_LABELS[trouble].name, STATUS_LABELS[trouble].tone);
  return consumers.length > 0 ? createBadge("On time", "good") : createBadge("No consumer");
}

/** Creates a notice that explains the queue's `trouble` status, or returns null if it has none. @param {Queue} queue */
export function createStatusWarning(queue) {
  const label = queue.trouble && STATUS_LABELS[queue.trouble];
  if (!label) return null;
  // A status with higher precedence, such as PAUSED, must not hide the stuck handlers.
  const stuckDescription =
    queue.stuckHandlers > 0 && queue.trouble !== "STUCK" ? [" It also ", ...describeStuckHandlers(queue)] : [];
  return createNotice(label.tone, createQueueLink(queue.code), " ", ...label.describe(queue), ...stuckDescription);
}

/** Returns why the queue delivers no due messages, or null if it does deliver them. @param {Queue} queue */
export function getStallReason({ counts, consumers }) {
  if (counts.paused) return "The queue is paused, so nothing runs until you resume it.";
  return consumers.length === 0 ? "The queue has no consumer, so nothing runs until one starts." : null;
}

const PAUSE_EFFECT =
  "No instance starts its messages until you resume it. What is running finishes, and scheduling goes on.";
const RESUME_EFFECT = "Its overdue messages run as fast as its concurrency and rate limit allow.";

/** @param {Queue} queue */
export function createPauseButton({ code, counts }) {
  const [verb, effect] = counts.paused ? ["Resume", RESUME_EFFECT] : ["Pause", PAUSE_EFFECT];
  return createActionButton({ verb, question: `${verb} ${code}?`, effect }, async () => {
    await post(verb.toLowerCase(), { queue: code });
    return ["good", `${verb}d ${code} on all instances.`];
  });
}
