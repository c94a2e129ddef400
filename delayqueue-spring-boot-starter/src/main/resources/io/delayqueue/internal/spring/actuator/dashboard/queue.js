// The page of one queue.
/** @import {Child} from "./dom.js" */
/** @import {Params} from "./types.js" */
import { createActivityCharts, createTiles } from "./activity.js";
import { createDeadLetterList } from "./dead-letters.js";
import { createEmptyState, setChildren, h, patchChildren, createMutedText } from "./dom.js";
import { createForecastPanel } from "./forecast.js";
import { pluralize } from "./format.js";
import { createGroupLists } from "./groups.js";
import { createPauseButton, createStatusBadge, createStatusWarning } from "./queue-status.js";
import { getLatestSnapshot, onSnapshot } from "./polling.js";
import { COLUMN, createMessageColumns, createMessageList } from "./messages.js";
import { watchRoute, toHref } from "./route.js";
import { createScheduleList } from "./schedules.js";
import { createCleanupButton } from "./queue-cleanup.js";
import { createWaitingList } from "./waiting.js";

/** @type {Record<string, (signal: AbortSignal, queue: string, filter: Params) => Child[]>} */
const LISTS = {
  waiting: (signal, queue, { prefix }) => createWaitingList(signal, queue, { prefix }),
  running: (signal, queue) => [
    createMessageList(signal, {
      view: "running",
      params: () => ({ queue }),
      columns: createMessageColumns(COLUMN.due),
      emptyState: createEmptyState("Nothing is running", "Messages show here while a consumer holds them."),
    }),
  ],
  dead: (signal, queue, { cause, error, from, until }) =>
    createDeadLetterList(signal, queue, { cause, error, from, until }),
  schedules: createScheduleList,
  groups: createGroupLists,
};

/** @param {AbortSignal} signal @param {string} queue */
function createListTabs(signal, queue) {
  const section = h("section", { class: "panel" });
  watchRoute(signal, ["list", "prefix", "cause", "error", "from", "until"], (signal, params) => {
    const names = Object.keys(LISTS);
    const list = names.find((name) => name === params.list) ?? "waiting";
    const tabs = names.map((name) =>
      h(
        "a",
        { id: `tab-${name}`, href: toHref({ queue, list: name }), "aria-current": name === list && "page" },
        name[0].toUpperCase() + name.slice(1),
      ),
    );
    const focused = document.activeElement?.id ?? "";
    const header = h("header", {}, h("nav", { class: "row tabs", "aria-label": "Messages" }, ...tabs));
    setChildren(section, header, ...LISTS[list](signal, queue, params));
    document.getElementById(focused)?.focus({ preventScroll: true });
  });
  return section;
}

/** @param {AbortSignal} signal @param {string} code */
export function createQueuePage(signal, code) {
  const createHeading = () => h("h1", {}, h("a", { href: "#" }, "Queues"), createMutedText(" / "), code);
  if (!getLatestSnapshot()?.queues.length)
    return [createHeading(), createEmptyState("There is no such queue", "Codes are case-sensitive.")];
  const title = h("div", { class: "row" });
  const warnings = h("div", { class: "stack" });
  onSnapshot(signal, ({ queues: [queue] }) => {
    if (!queue) return patchChildren(title, createHeading(), createMutedText("It has been removed."));
    const details = [pluralize(queue.consumers.length, "consumer"), pluralize(queue.partitions, "partition")];
    if (queue.counts.held > 0) details.push(`${pluralize(queue.counts.held, "id")} held for transactions`);
    const detailsLabel = h("span", { class: "muted", title: queue.consumers.join("\n") }, details.join(" · "));
    patchChildren(
      title,
      createHeading(),
      createStatusBadge(queue),
      detailsLabel,
      h("div", { class: "row align-right" }, createCleanupButton(queue), createPauseButton(queue)),
    );
    patchChildren(warnings, createStatusWarning(queue));
  });
  return [
    title,
    warnings,
    createTiles(signal),
    createListTabs(signal, code),
    createActivityCharts(signal, code),
    createForecastPanel(signal, code),
  ];
}
