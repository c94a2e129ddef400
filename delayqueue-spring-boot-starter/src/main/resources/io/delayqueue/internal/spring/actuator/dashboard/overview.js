// The overview page: all queues, those with a `trouble` status first.
/** @import {Column} from "./dom.js" */
/** @import {Overview, Queue} from "./types.js" */
import { createActivityCharts, formatRate, createTiles } from "./activity.js";
import {
  createEmptyState,
  h,
  createNotice,
  createPanel,
  patchChildren,
  createMutedText,
  createTable,
  createErrorDetails,
} from "./dom.js";
import { createForecastPanel } from "./forecast.js";
import { formatCount, pluralize, formatDuration } from "./format.js";
import { createPauseButton, createQueueLink, createStatusBadge, createStatusWarning } from "./queue-status.js";
import { getLatestSnapshot, computeRates, onSnapshot } from "./polling.js";
import { navigate, getRoute } from "./route.js";

const MAX_WARNINGS = 3;
const MAX_ROWS = 50;

/** @param {Queue} queue @param {number} value */
const renderCount = (queue, value) =>
  queue.partitions === 0 ? createMutedText("–") : value === 0 ? createMutedText("0") : formatCount(value);

/** @param {(code: string) => number | null} doneRate @returns {Column<Queue>[]} */
const createColumns = (doneRate) => [
  { title: "Queue", className: "key", cell: (queue) => h("strong", { class: "id" }, createQueueLink(queue.code)) },
  { title: "Status", cell: createStatusBadge },
  { title: "Waiting", className: "number", cell: (queue) => renderCount(queue, queue.counts.waiting) },
  { title: "Overdue", className: "number hide-on-mobile", cell: (queue) => renderCount(queue, queue.counts.overdue) },
  { title: "Running", className: "number hide-on-mobile", cell: (queue) => renderCount(queue, queue.counts.running) },
  {
    title: "Dead",
    className: "number",
    cell: (queue) =>
      queue.counts.dead > 0
        ? createQueueLink(queue.code, formatCount(queue.counts.dead), "dead")
        : renderCount(queue, 0),
  },
  {
    title: "Lag",
    className: "number hide-on-mobile",
    cell: ({ counts }) => (counts.lag > 0 ? formatDuration(counts.lag) : createMutedText("–")),
  },
  { title: "Done / s", className: "number hide-on-mobile", cell: (queue) => formatRate(doneRate(queue.code)) },
  {
    title: "Consumers",
    className: "number hide-on-mobile",
    cell: (queue) => renderCount(queue, queue.consumers.length),
  },
  {
    title: "Action",
    className: "number hide-on-mobile",
    cell: (queue) => queue.partitions > 0 && createPauseButton(queue),
  },
];

/** @param {Overview} overview */
function renderWarnings({ queues, problem }) {
  const unhealthyQueues = queues.filter((queue) => queue.trouble);
  const omittedCount = unhealthyQueues.length - MAX_WARNINGS;
  return [
    problem &&
      createNotice("bad", "The list of queues cannot be read, so some may be missing.", createErrorDetails(problem)),
    ...unhealthyQueues.slice(0, MAX_WARNINGS).map(createStatusWarning),
    omittedCount > 0 && createMutedText(`The table below has ${pluralize(omittedCount, "more queue")} in trouble.`),
  ];
}

/** @param {Queue[]} allQueues @param {string} text a substring of the queue codes to show */
function renderRows(allQueues, text) {
  if (allQueues.length === 0)
    return [createEmptyState("No queues yet", "A queue appears when a handler starts, or a message is scheduled.")];
  const queues = allQueues.filter(({ code }) => code.toLowerCase().includes(text.trim().toLowerCase()));
  if (queues.length === 0)
    return [createEmptyState("No queue's code contains that", "Change the filter, or clear it.")];
  const truncationNote = `The first ${MAX_ROWS} of ${formatCount(queues.length)} queues. Filter by code to see others.`;
  return [
    createTable(createColumns(computeRates("doneTotal")), queues.slice(0, MAX_ROWS)),
    queues.length > MAX_ROWS && h("footer", {}, createMutedText(truncationNote)),
  ];
}

/** @param {AbortSignal} signal */
export function createOverviewPage(signal) {
  const warningContainer = h("div", { id: "trouble", class: "stack" });
  const list = h("div", { id: "queues" });
  const showRows = () => patchChildren(list, ...renderRows(getLatestSnapshot()?.queues ?? [], filter.value));
  /** @type {HTMLInputElement} */
  const filter = h("input", {
    id: "filter-code",
    class: "align-right",
    type: "search",
    placeholder: "Filter by code",
    "aria-label": "Filter by code",
    value: getRoute().code,
    input: () => (navigate({ ...getRoute(), code: filter.value }, "replace"), showRows()),
  });
  onSnapshot(signal, (overview) => {
    patchChildren(warningContainer, ...renderWarnings(overview));
    showRows();
  });
  return [
    warningContainer,
    createTiles(signal),
    createActivityCharts(signal, null),
    createPanel("Queues", filter, list),
    createForecastPanel(signal, null),
  ];
}
