// The search page: the stored messages and history entries with one id, over all queues.
/** @import {Child, Column} from "./dom.js" */
/** @import {FinishedMessage, SearchResult, Summary} from "./types.js" */
import { get } from "./api.js";
import {
  createEmptyState,
  createErrorNotice,
  h,
  createNotice,
  createPanel,
  patchChildren,
  createMutedText,
  createTable,
  createErrorDetails,
} from "./dom.js";
import { pluralize, formatTimestampWithOffset } from "./format.js";
import { createQueueLink } from "./queue-status.js";
import { createTimeLabel } from "./labels.js";
import { startPolling } from "./polling.js";
import { COLUMN } from "./messages.js";
import { HISTORY_COLUMN } from "./run-log.js";

const MAX_ROWS = 100;

/** @type {Column<Summary>[]} */
const STORED_COLUMNS = [
  COLUMN.id,
  COLUMN.state,
  COLUMN.queue,
  {
    title: "Due or died",
    cell: (message) => createTimeLabel(message.state === "DEAD" ? message.failedAt : message.dueAt),
  },
  COLUMN.attempts,
  COLUMN.error,
];

/** @type {Column<FinishedMessage>[]} */
const HISTORY_COLUMNS = [
  HISTORY_COLUMN.result,
  { title: "Queue", cell: ({ queueCode }) => createQueueLink(queueCode) },
  HISTORY_COLUMN.finished,
  { ...HISTORY_COLUMN.scheduledFor, className: "hide-on-mobile" },
  { ...HISTORY_COLUMN.duration, className: "number hide-on-mobile" },
  HISTORY_COLUMN.attempts,
  HISTORY_COLUMN.error,
];

/** @param {SearchResult} found */
const isEmpty = ({ messages, history }) => messages.length + history.finished.length === 0;

/** @param {string} id @returns {Promise<SearchResult>} */
async function findById(id) {
  const searchResult = await get("find", { id });
  // An id may have leading or trailing spaces, but in pasted text they are usually accidental.
  return isEmpty(searchResult) && id.trim() && id.trim() !== id ? findById(id.trim()) : searchResult;
}

/** Describes the period that history covers, since "not found" does not mean "never scheduled". @param {SearchResult} found */
function describeHistoryCoverage({ history, withoutHistory }) {
  if (!history.since) return "History is off, so a message that has finished leaves no trace.";
  const queuesWithoutHistory =
    withoutHistory.length > 3 ? pluralize(withoutHistory.length, "queue") : withoutHistory.join(", ");
  return `History reaches back to at least ${formatTimestampWithOffset(history.since)}. A message that finished earlier may be missing.${queuesWithoutHistory && ` History is off for ${queuesWithoutHistory}.`}`;
}

/** @param {SearchResult} searchResult */
function renderResults(searchResult) {
  const { messages, history, problems } = searchResult;
  const partial = problems.length > 0;
  const advice = partial ? "It may be where the search could not reach." : "The id must match whole, and in case.";
  return [
    isEmpty(searchResult) &&
      h("div", { class: "panel" }, createEmptyState("No message with this id was found", advice)),
    messages.length > 0 &&
      createPanel("In a queue now", null, createTable(STORED_COLUMNS, messages.slice(0, MAX_ROWS), "cards")),
    history.finished.length > 0 &&
      createPanel("Finished", null, createTable(HISTORY_COLUMNS, history.finished.slice(0, MAX_ROWS), "cards")),
    Math.max(messages.length, history.finished.length) > MAX_ROWS &&
      createMutedText(`A table shows only its first ${MAX_ROWS} rows.`),
    createMutedText(describeHistoryCoverage(searchResult)),
  ];
}

/**
 * Creates a container that polls for the messages with an id, and reports the queues that cannot be searched.
 * @param {AbortSignal} signal @param {string} id @param {Record<string, string>} attributes
 * @param {(searchResult: SearchResult) => Child[] | Promise<Child[]>} render
 */
export function createSearchResults(signal, id, attributes, render) {
  const container = h("div", attributes, h("p", { class: "empty" }, "Searching…"));
  startPolling(signal, 2000, async () => {
    try {
      const searchResult = await findById(id);
      const problems = searchResult.problems.join("\n");
      patchChildren(
        container,
        problems && createNotice("bad", "Some queues could not be searched.", createErrorDetails(problems)),
        ...(await render(searchResult)),
      );
    } catch (error) {
      patchChildren(container, createErrorNotice(error));
    }
  });
  return container;
}

/** @param {AbortSignal} signal @param {string} id */
export const createSearchPage = (signal, id) => [
  h("h1", {}, "Messages with the id ", h("bdi", {}, id)),
  createSearchResults(signal, id, { id: "found", class: "stack" }, renderResults),
];
