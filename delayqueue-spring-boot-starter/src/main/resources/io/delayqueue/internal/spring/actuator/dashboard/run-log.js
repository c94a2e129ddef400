// The run log of a series, and the error of its last run. Both come from the history of its id.
/** @import {Column} from "./dom.js" */
/** @import {FinishedMessage, SearchResult, Summary} from "./types.js" */
import { access, get } from "./api.js";
import { createMutedText, createTable, h } from "./dom.js";
import { formatDuration, formatTimestampWithOffset } from "./format.js";
import { createStateBadge, createTimeLabel } from "./labels.js";
import { COLUMN, renderError } from "./messages.js";
import { isFailing } from "./series-status.js";

/** @param {number | null} seconds */
export const createDurationLabel = (seconds) => (seconds === null ? createMutedText("–") : formatDuration(seconds));

/** @satisfies {Record<string, Column<FinishedMessage>>} */
export const HISTORY_COLUMN = {
  result: { title: "Result", cell: ({ result }) => createStateBadge(result) },
  finished: { title: "Finished", className: "wrap", cell: ({ finishedAt }) => createTimeLabel(finishedAt) },
  scheduledFor: { title: "Scheduled for", className: "wrap", cell: (run) => createTimeLabel(run.scheduledFor) },
  duration: { title: "Duration", className: "number", cell: ({ duration }) => createDurationLabel(duration) },
  attempts: { title: "Attempts", className: "number hide-on-mobile", cell: ({ attempts }) => `${attempts ?? "–"}` },
  error: {
    title: "Error",
    className: "wrap",
    cell: (run) => renderError(run, run.result === "FAILED"),
  },
};

/** @param {SearchResult} searchResult the result for the id of a series, in its queue */
export function renderRunLog({ messages, history: { finished, since } }) {
  const extraRuns = messages.filter(({ note }) => note === "EXTRA_RUN");
  const coverage = since
    ? `${finished.length > 0 ? "The latest runs" : "No run has finished"} since ${formatTimestampWithOffset(since)}.`
    : "History is off for this queue, so its runs are not recorded.";
  return h(
    "section",
    { id: "run-log" },
    h("h3", {}, "Run log"),
    extraRuns.length > 0 &&
      createTable(
        [{ ...COLUMN.id, title: "Extra run" }, COLUMN.state, { ...COLUMN.error, className: "wrap" }],
        extraRuns,
        "cards labelled",
      ),
    finished.length > 0 && createTable(Object.values(HISTORY_COLUMN), finished, "cards labelled"),
    createMutedText(coverage),
  );
}

/** The errors of the rows last shown, by queue, id and end time, since a search of history is expensive. @type {Map<string, string | null>} */
let errorsByRun = new Map();

/**
 * Loads the error of the failure nearest in time to the last regular run, since history also has those of extra runs.
 * @param {Summary} series @returns {Promise<string | null>}
 */
async function loadLastError({ queueCode: queue, id, schedule }) {
  /** @type {SearchResult} */
  const { history, messages } = await get("find", { queue, id });
  const lastRunAt = Date.parse(schedule?.lastRunAt ?? "");
  // A dead letter outlasts its history entry.
  const failures = [
    ...history.finished.map(({ error, finishedAt }) => ({ error, time: finishedAt })),
    ...messages.map(({ error, failedAt }) => ({ error, time: failedAt })),
  ].flatMap(({ error, time }) => (error && time ? [{ error, distance: Math.abs(Date.parse(time) - lastRunAt) }] : []));
  return failures.sort((a, b) => a.distance - b.distance)[0]?.error ?? null;
}

/** Sets the `error` of each series whose last occurrence failed. @param {Summary[]} messages @returns {Promise<Summary[]>} */
export async function addLastErrors(messages) {
  const previousErrors = errorsByRun;
  const currentErrors = (errorsByRun = new Map());
  return Promise.all(
    messages.map(async (message) => {
      if (!access.showsValues || message.error || !isFailing(message)) return message;
      const key = JSON.stringify([message.queueCode, message.id, message.schedule?.lastRunAt]);
      const error = previousErrors.has(key) ? previousErrors.get(key) : await loadLastError(message);
      currentErrors.set(key, error);
      return { ...message, error };
    }),
  );
}
