// The action buttons of one message: run now, pause, cancel, replay and purge.
/** @import {Overview, Series, Summary} from "./types.js" */
import { get, post } from "./api.js";
import { createActionButton } from "./dialogs.js";
import { getStallReason } from "./queue-status.js";
import { isRetrying, isSeries } from "./series-status.js";

/** @typedef {[tone: string, text: string]} Toast */

/** @type {Toast} */
const NOT_FOUND_TOAST = ["warn", "Nothing was changed: the message is no longer there."];

/**
 * Creates the toast for a message that is now due, with a warning if its queue is paused or has no consumer.
 * @param {string} queue @param {string} text @returns {Promise<Toast>}
 */
async function createDueToast(queue, text) {
  /** @type {Overview | null} */
  const overview = await get("", { queue }).catch(() => null);
  const stallReason = overview?.queues.map(getStallReason)[0];
  return stallReason ? ["warn", `${text} ${stallReason}`] : ["good", text];
}

/** @param {Summary} message */
function describeRunNow(message) {
  if (!isSeries(message)) return { question: "Run this message now?", effect: "It does not wait for its due time." };
  const name = `${message.id} in ${message.queueCode}`;
  return message.state === "WAITING" && isRetrying(message)
    ? { question: `Retry ${name} now?`, effect: "Its failed run does not wait for its retry delay." }
    : {
        question: `Run ${name} now?`,
        effect: "This adds one run, which overlaps no other. Every regular run still takes place.",
      };
}

/** @param {Summary} message */
export const createRunNowButton = (message) =>
  createActionButton({ verb: "Run now", ...describeRunNow(message) }, async () => {
    const { queueCode: queue, id } = message;
    const { outcome } = await post("run-now", { queue, id });
    if (outcome === "CREATED")
      return createDueToast(queue, "An extra run is due now. The run log will show its result.");
    if (outcome === "RUNNING") return ["warn", "Its id is running already. A message that follows it is due now."];
    return outcome === "NOT_FOUND" ? NOT_FOUND_TOAST : createDueToast(queue, "The message is due now.");
  });

const PAUSE_EFFECT = "No regular run starts until you resume it. A run that has started finishes.";
const RESUME_EFFECT = "Its misfire policy decides which of the runs that it has missed start now.";

/** @param {Series} series */
export function createSchedulePauseButton({ queueCode: queue, id, schedule }) {
  const [verb, effect] = schedule.paused ? ["Resume", RESUME_EFFECT] : ["Pause", PAUSE_EFFECT];
  return createActionButton({ verb: `${verb} job`, question: `${verb} ${id} in ${queue}?`, effect }, async () => {
    const { outcome } = await post(`${verb.toLowerCase()}-schedule`, { queue, id });
    if (outcome === "NOT_FOUND") return NOT_FOUND_TOAST;
    return schedule.paused ? createDueToast(queue, "The job is resumed.") : ["good", "The job is paused."];
  });
}

/** @param {Summary} message */
const createCancelButton = ({ queueCode: queue, id, schedule }) =>
  createActionButton(
    {
      verb: "Cancel message",
      question: "Cancel this message?",
      effect: `${schedule ? "This ends its whole schedule. " : ""}No further run starts, and its payload is deleted.`,
      tone: "bad",
    },
    async () => {
      const { outcome } = await post("cancel", { queue, id });
      if (outcome === "RUNNING") return ["warn", "The current run goes on, and none follows it."];
      return outcome === "NOT_FOUND" ? NOT_FOUND_TOAST : ["good", "The message is cancelled."];
    },
  );

/** @param {"replay" | "purge"} action @param {Summary} letter */
async function applyToDeadLetter(action, { queueCode: queue, id, ref }) {
  const { selection } = await get("dead-count", { queue, id, ref });
  return post(action, { selection });
}

/** @param {Summary} deadLetter */
const createReplayButton = (deadLetter) =>
  createActionButton(
    {
      verb: "Replay",
      question: "Replay this dead letter?",
      effect: "It is due at once, and its attempts start again.",
    },
    async () => {
      const { removed, kept } = await applyToDeadLetter("replay", deadLetter);
      if (kept > 0) return ["warn", "Not replayed: its id names a newer message. The dead letter is kept."];
      return removed > 0 ? createDueToast(deadLetter.queueCode, "Replayed. The message is due now.") : NOT_FOUND_TOAST;
    },
  );

/** @param {Summary} deadLetter */
const createPurgeButton = (deadLetter) =>
  createActionButton(
    { verb: "Purge", question: "Purge this dead letter?", effect: "It is deleted for good.", tone: "bad" },
    async () => ((await applyToDeadLetter("purge", deadLetter)).removed > 0 ? ["good", "Purged."] : NOT_FOUND_TOAST),
  );

/** @param {Summary} message */
export function createActionButtons(message) {
  if (message.state === "DEAD") return [createReplayButton(message), createPurgeButton(message)];
  if (message.state === "HELD") return [];
  // An in-doubt copy shows the id of the message that it is stored beside, so only its qualified id addresses it.
  const target = message.ref === "in-doubt" ? { ...message, id: `${message.id}#in-doubt-copy` } : message;
  if (isSeries(target))
    return [createRunNowButton(target), createSchedulePauseButton(target), createCancelButton(target)];
  return [message.state === "WAITING" && createRunNowButton(target), createCancelButton(target)];
}
