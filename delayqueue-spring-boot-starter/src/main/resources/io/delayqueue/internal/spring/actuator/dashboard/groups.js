// The lists of a queue's blocked groups and of its largest groups.
/** @import {Column} from "./dom.js" */
/** @import {Group} from "./types.js" */
import { get } from "./api.js";
import { requestConfirmation, createWriteButton } from "./dialogs.js";
import { createEmptyState, createErrorNotice, setChildren, h, createMutedText, createTable } from "./dom.js";
import { formatCount, pluralize } from "./format.js";
import { createMessageLink, createTimeLabel } from "./labels.js";
import { onChange } from "./polling.js";
import { COLUMN } from "./messages.js";
import { runBulkOperation } from "./bulk-progress.js";

const MAX_GROUPS = 15;

/** @param {string} queue @param {Group} group */
async function cancelGroup(queue, { group, waiting }) {
  const question = `Cancel all messages of the group ${group}?`;
  const effect = `It has ${pluralize(waiting, "waiting message")}. They are deleted for good, and so are any that have joined since. What is running finishes, and is not retried.`;
  if (await requestConfirmation({ verb: "Cancel group", question, effect, tone: "bad" })) {
    await runBulkOperation("cancel-group", { queue, group }, { done: "Cancelled", total: waiting, noun: "message" });
  }
}

/** @param {string} queue @param {Column<Group>[]} extraColumns @returns {Column<Group>[]} */
const createColumns = (queue, ...extraColumns) => [
  { title: "Group", className: "key", cell: ({ group }) => h("span", { class: "id" }, group) },
  { title: "Backlog", cell: ({ waiting }) => `${formatCount(waiting)} waiting` },
  ...extraColumns,
  {
    title: "Action",
    className: "number",
    cell: (group) => createWriteButton("Cancel group", { class: "bad" }, () => cancelGroup(queue, group)),
  },
];

/** @type {Column<Group>[]} */
const BLOCKER_COLUMNS = [
  { title: "Blocked by", className: "key", cell: ({ blockedBy }) => blockedBy && createMessageLink(blockedBy) },
  { title: "Next try", cell: ({ blockedBy }) => blockedBy && createTimeLabel(blockedBy.dueAt) },
  { ...COLUMN.error, cell: ({ blockedBy }) => blockedBy && COLUMN.error.cell(blockedBy) },
];

/** @param {string} id @param {string} title @param {string} description @param {Column<Group>[]} columns @param {Group[]} groups */
const createSection = (id, title, description, columns, groups) =>
  groups.length > 0 &&
  h(
    "section",
    { id },
    h("header", { class: "row" }, h("h3", {}, title), createMutedText(description)),
    createTable(columns, groups, "cards"),
  );

/** @param {AbortSignal} signal @param {string} queue */
export function createGroupLists(signal, queue) {
  const container = h("div", { id: "groups" }, h("p", { class: "empty" }, "Loading…"));
  async function load() {
    try {
      /** @type {Group[][]} */
      const [blocked, largest] = await Promise.all(
        ["blocked-groups", "largest-groups"].map((view) => get(view, { queue, limit: `${MAX_GROUPS}` })),
      );
      const descriptionPrefix = blocked.length === MAX_GROUPS ? `the first ${MAX_GROUPS}; each waits` : "each waits";
      setChildren(
        container,
        createSection(
          "blocked",
          "Blocked",
          `${descriptionPrefix} for a message that failed`,
          createColumns(queue, ...BLOCKER_COLUMNS),
          blocked,
        ),
        createSection("largest", "Largest", "by waiting messages", createColumns(queue), largest),
        largest.length === 0 && createEmptyState("No groups", "Groups that have waiting messages show here."),
      );
    } catch (error) {
      setChildren(container, createErrorNotice(error));
    }
  }
  onChange(signal, load);
  load();
  return [container, h("footer", { class: "row" }, h("button", { click: load }, "Refresh"))];
}
