// The lists of recurring messages: the Jobs page, over all queues, and the Schedules tab of one queue.
/** @import {Child, Column} from "./dom.js" */
/** @import {Series, Summary} from "./types.js" */
import { createSchedulePauseButton, createRunNowButton } from "./actions.js";
import { createEmptyState, createMutedText, createPanel, createTable, h, setChildren } from "./dom.js";
import { getDetailsHref } from "./labels.js";
import { COLUMN, createMessageList, renderError } from "./messages.js";
import { navigate, watchRoute } from "./route.js";
import { addLastErrors, createDurationLabel } from "./run-log.js";
import { createLastRunLabel, createNextRunsLabel, createScheduleBadges, isFailing, isSeries } from "./series-status.js";
import { createSearchResults } from "./search.js";

const POLL_INTERVAL_MILLIS = 2000;

/** @param {string} title @param {string} className @param {(series: Series) => Child} cell @returns {Column<Summary>} */
const createSeriesColumn = (title, className, cell) => ({
  title,
  className,
  cell: (message) => isSeries(message) && cell(message),
});

/** @param {Summary} message */
const renderState = (message) =>
  h(
    "div",
    {},
    createScheduleBadges(message),
    isFailing(message) && h("div", { class: "error-line" }, renderError(message, true)),
  );

/** @param {Series} series */
const renderActions = (series) =>
  h(
    "div",
    { class: "row actions" },
    createRunNowButton(series),
    createSchedulePauseButton(series),
    h("a", { href: getDetailsHref(series) }, "Run log"),
  );

/** @param {Summary} message */
const renderIdAndQueue = (message) =>
  h(
    "div",
    {},
    COLUMN.id.cell(message),
    h("div", { class: "queue-line muted" }, "in queue ", COLUMN.queue.cell(message)),
  );

/** @param {Column<Summary>} idColumn @param {number} nextRunCount @returns {Column<Summary>[]} */
const createColumns = (idColumn, nextRunCount) => [
  idColumn,
  { title: "State", className: "wrap", cell: renderState },
  {
    title: "Rule",
    className: "wrap",
    cell: ({ schedule }) => schedule?.rule ?? createMutedText("Too large for a list. Open it for its rule."),
  },
  createSeriesColumn("Last regular run", "wrap", createLastRunLabel),
  createSeriesColumn("Duration", "number", ({ schedule }) => createDurationLabel(schedule.lastDuration)),
  createSeriesColumn(nextRunCount > 1 ? "Next runs" : "Next run", "wrap", (series) =>
    createNextRunsLabel(series, nextRunCount),
  ),
  createSeriesColumn("Actions", "", renderActions),
];

const JOB_COLUMNS = createColumns({ ...COLUMN.id, cell: renderIdAndQueue }, 1);
const LAYOUT = "cards labelled";

/** @param {AbortSignal} signal @param {string} queue */
export const createScheduleList = (signal, queue) => [
  createMessageList(signal, {
    view: "schedules",
    params: () => ({ queue }),
    columns: createColumns(COLUMN.id, 3),
    layout: LAYOUT,
    prepareRows: addLastErrors,
    emptyState: createEmptyState("No schedules", "Messages that repeat show here."),
  }),
];

/** @param {AbortSignal} signal */
const createJobList = (signal) =>
  createMessageList(signal, {
    view: "jobs",
    params: () => ({}),
    columns: JOB_COLUMNS,
    layout: LAYOUT,
    prepareRows: addLastErrors,
    pollIntervalMillis: POLL_INTERVAL_MILLIS,
    emptyState: createEmptyState("No jobs", "@Recurring methods and messages that repeat show here."),
  });

/** @param {AbortSignal} signal @param {string} id */
const createJobSearchResults = (signal, id) =>
  createSearchResults(signal, id, { id: "messages" }, async ({ messages }) => {
    // The ref "timer" excludes held changes, replacements and in-doubt copies, as the list of all jobs does.
    const jobs = await addLastErrors(messages.filter((message) => isSeries(message) && message.ref === "timer"));
    return [
      jobs.length > 0
        ? createTable(JOB_COLUMNS, jobs, LAYOUT)
        : createEmptyState("No job with this id was found", "The id must match whole, and in case."),
    ];
  });

/** @param {AbortSignal} signal */
export function createJobsPage(signal) {
  const idInput = h("input", { id: "filter-id", type: "search", placeholder: "Any job", spellcheck: "false" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    navigate({ view: "jobs", id: idInput.value });
  }
  const form = h(
    "form",
    { class: "row filter single", submit },
    h("label", {}, "Id", idInput),
    h("button", {}, "Find"),
  );
  const list = h("div");
  watchRoute(signal, ["id"], (signal, { id }) => {
    idInput.value = id ?? "";
    setChildren(list, id ? createJobSearchResults(signal, id) : createJobList(signal));
  });
  return [h("h1", {}, "Jobs"), createPanel("Schedules of all queues", null, form, list)];
}
