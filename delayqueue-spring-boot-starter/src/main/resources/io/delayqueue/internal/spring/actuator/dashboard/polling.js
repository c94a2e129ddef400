// Polling: the recent overview snapshots, an estimate of Redis's clock, and change notifications after writes.
/** @import {Overview, Queue} from "./types.js" */
import { get } from "./api.js";

/** The last four snapshots, oldest first. @type {Overview[]} */
let snapshots = [];
const events = new EventTarget();
let clock = { redis: 0, browser: 0 };

/** Returns Redis's time in epoch ms: that of the last snapshot, plus the time elapsed on the browser's monotonic clock. */
export const getRedisTime = () => clock.redis + Math.floor(performance.now() - clock.browser);

export const getLatestSnapshot = () => snapshots.at(-1);

export function clearSnapshots() {
  snapshots = [];
}

/** @param {AbortSignal} signal @param {string | null | undefined} queue null or undefined for all queues */
export async function loadSnapshot(signal, queue) {
  /** @type {Overview} */
  const overview = await get("", { queue });
  if (signal.aborted) return;
  clock = { redis: Date.parse(overview.at), browser: performance.now() };
  // Rates require increasing timestamps, and a failover can set Redis's clock back.
  snapshots = [...snapshots.filter((old) => Date.parse(old.at) < clock.redis).slice(-3), overview];
  events.dispatchEvent(new Event("overview"));
}

/**
 * Calls `listener` with the latest snapshot, and with each later one until `signal` aborts.
 * @param {AbortSignal} signal @param {(overview: Overview) => void} listener
 */
export function onSnapshot(signal, listener) {
  const notifyListener = () => snapshots.slice(-1).forEach((overview) => listener(overview));
  events.addEventListener("overview", notifyListener, { signal });
  notifyListener();
}

/** Notifies the `onChange` listeners that a write has changed messages. */
export const notifyChange = () => events.dispatchEvent(new Event("change"));

/** @param {AbortSignal} signal @param {() => void} listener */
export const onChange = (signal, listener) => events.addEventListener("change", listener, { signal });

/**
 * Calls `load` now, after each write, and every `intervalMillis` while the tab is visible. After a slow load the delay is
 * three times its duration, up to five times `intervalMillis`, which limits the load on a busy Redis.
 * @param {AbortSignal} signal @param {number} intervalMillis @param {() => Promise<void>} load must handle its own errors
 */
export async function startPolling(signal, intervalMillis, load) {
  let wake = () => {};
  onChange(signal, () => wake());
  document.addEventListener("visibilitychange", () => wake(), { signal });
  while (!signal.aborted) {
    const wakeup = new Promise((resolve) => (wake = () => resolve(null)));
    const start = performance.now();
    await load();
    const delayMillis = Math.max(intervalMillis, Math.min(3 * (performance.now() - start), 5 * intervalMillis));
    if (!document.hidden) setTimeout(wake, delayMillis);
    await wakeup;
  }
}

/**
 * Counts the attempts that ended between two snapshots.
 * @param {"doneTotal" | "failedTotal"} counter @param {Overview} first @param {Overview} last
 * @returns {Map<string, number>} by queue code
 */
function countAttemptsByQueue(counter, first, last) {
  // A total that omits an unreachable partition would show as a burst when the partition recovers.
  const isComplete = (/** @type {Queue} */ queue) => !queue.problem;
  const initialTotals = new Map(first.queues.filter(isComplete).map((queue) => [queue.code, queue[counter]]));
  const computeIncrease = (/** @type {Queue} */ queue) =>
    Math.max(0, queue[counter] - (initialTotals.get(queue.code) ?? Infinity));
  return new Map(last.queues.filter(isComplete).map((queue) => [queue.code, computeIncrease(queue)]));
}

/** @param {"doneTotal" | "failedTotal"} counter @param {Overview} first @param {Overview} last */
export const countAttempts = (counter, first, last) =>
  [...countAttemptsByQueue(counter, first, last).values()].reduce((sum, attempts) => sum + attempts, 0);

/**
 * Computes attempts per second over the retained snapshots.
 * @param {"doneTotal" | "failedTotal"} counter
 * @returns {(code?: string) => number | null} the rate of one queue or of all; null with fewer than two snapshots
 */
export function computeRates(counter) {
  if (snapshots.length < 2) return () => null;
  const [first, last] = [snapshots[0], snapshots[snapshots.length - 1]];
  const seconds = (Date.parse(last.at) - Date.parse(first.at)) / 1000;
  const attempts = countAttemptsByQueue(counter, first, last);
  return (code) => (code ? (attempts.get(code) ?? 0) : countAttempts(counter, first, last)) / seconds;
}
