// The state, last run and next runs of a series (a recurring message).
/** @import {Series, Summary} from "./types.js" */
import { createBadge, createMutedText, h } from "./dom.js";
import { createStateBadge, createTimeLabel } from "./labels.js";
import { getLatestSnapshot, getRedisTime } from "./polling.js";

/** The delay up to which a due run is not shown as overdue. */
const OVERDUE_THRESHOLD_MILLIS = 5000;

/** @param {Summary} message @returns {message is Series} */
export const isSeries = (message) => message.schedule !== null;

/** Returns whether an attempt of the current occurrence has failed, so that its retry waits or runs. @param {Summary} message */
export const isRetrying = ({ attempts, failedAt }) => Boolean(attempts && failedAt);

/** @param {Summary} message */
export const isFailing = (message) =>
  isRetrying(message) || message.schedule?.lastResult === "FAILED" || message.schedule?.lastResult === "DEAD";

/** Returns a badge for each condition of the series, or "Scheduled" if it has none. @param {Summary} message */
export function createScheduleBadges(message) {
  const { state, dueAt, schedule, queueCode } = message;
  const queue = getLatestSnapshot()?.queues.find(({ code }) => code === queueCode);
  const paused = schedule?.paused || queue?.counts.paused;
  const overdue = state === "WAITING" && dueAt && getRedisTime() - Date.parse(dueAt) > OVERDUE_THRESHOLD_MILLIS;
  const badges = [
    state !== "WAITING" && createStateBadge(state),
    schedule?.paused && createBadge("Paused", "warn"),
    isFailing(message) && createBadge("Failing", "bad"),
    queue?.counts.paused && createBadge("Queue paused", "warn"),
    overdue && !paused && createBadge("Overdue", "warn"),
    queue && !queue.problem && queue.consumers.length === 0 && createBadge("No consumer", "warn"),
  ];
  return h("span", { class: "row badges" }, ...(badges.some(Boolean) ? badges : [createBadge("Scheduled", "accent")]));
}

/** @param {Series} series */
export function createLastRunLabel(series) {
  const { lastResult, lastRunAt } = series.schedule;
  if (isRetrying(series))
    return h("span", {}, createBadge("Attempt failed", "bad"), " ", createTimeLabel(series.failedAt));
  return lastResult
    ? h("span", {}, createStateBadge(lastResult), " ", createTimeLabel(lastRunAt))
    : createMutedText("None has finished");
}

/** Lists up to `count` runs that have not started. @param {Series} series @param {number} [count] */
export function createNextRunsLabel({ state, note, schedule }, count) {
  if (note === "CANCELLED") return createMutedText("None, since it is cancelled");
  if (note === "REPLACED") return createMutedText("Known when this run has ended");
  if (schedule.paused) return createMutedText("None while paused");
  // The first of `nextRuns` is the fire time of the running occurrence.
  const nextRuns = schedule.nextRuns.slice(state === "RUNNING" ? 1 : 0).slice(0, count);
  return nextRuns.length > 0 ? h("div", { class: "lines" }, ...nextRuns.map(createTimeLabel)) : createMutedText("None");
}
