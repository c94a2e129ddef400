// Actions for a queue with no consumer: move its messages to another queue, or remove it.
/** @import {Overview, Queue} from "./types.js" */
import { get, post } from "./api.js";
import { createActionButton, openDialog, createWriteButton } from "./dialogs.js";
import { createErrorNotice, setChildren, h } from "./dom.js";
import { pluralize } from "./format.js";
import { getLatestSnapshot } from "./polling.js";
import { navigate } from "./route.js";
import { runBulkOperation } from "./bulk-progress.js";

const MOVE_EFFECT =
  "They keep their ids, due times and attempts. One whose id is taken in the other queue stays here, with the later messages of its group. Correct the code in the application first, or more will arrive.";

/** @param {string} code */
async function openMoveDialog(code) {
  const total = getLatestSnapshot()?.queues[0]?.counts.waiting ?? 0;
  const target = h("input", { id: "move-to", list: "codes", required: true, autocomplete: "off" });
  const codes = h("datalist", { id: "codes" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    dialog.close();
    const keptReason = "the id is in use in the other queue, the message changed, or its group could not move";
    const words = { done: "Moved", total, noun: "message", keptReason };
    runBulkOperation("move", { queue: code, to: target.value.trim() }, words);
  }
  const errorContainer = h("div", { class: "stack" });
  const form = h(
    "form",
    { class: "stack", submit },
    h("label", {}, "To the queue", target),
    codes,
    h(
      "div",
      { class: "row" },
      h("button", { type: "button", class: "align-right", click: () => dialog.close() }, "Back"),
      h("button", { class: "primary" }, "Move"),
    ),
  );
  const question = `Move ${pluralize(total, "waiting message")} out of ${code}?`;
  const dialog = openDialog(question, "confirm", h("h2", {}, question), h("p", {}, MOVE_EFFECT), errorContainer, form);
  try {
    /** @type {Overview} */
    const { queues } = await get("");
    const consumed = queues.filter((queue) => queue.consumers.length > 0);
    setChildren(codes, ...consumed.map((queue) => h("option", { value: queue.code })));
  } catch (error) {
    setChildren(errorContainer, createErrorNotice(error));
  }
}

/** @param {string} code */
const createRemoveButton = (code) =>
  createActionButton(
    {
      verb: "Remove queue",
      question: `Remove ${code}?`,
      effect: "It is removed only if it is still empty, with its totals and history. A new message creates it again.",
      tone: "bad",
    },
    async () => {
      const { removed } = await post("remove", { queue: code });
      if (!removed) return ["warn", `${code} stays, since it was used in the last 15 seconds. Try again after that.`];
      navigate({});
      return ["good", `Removed ${code}.`];
    },
  );

/** @param {Queue} queue */
export function createCleanupButton({ code, partitions, consumers, counts, problem }) {
  if (consumers.length > 0 || problem) return null;
  if (counts.waiting > 0) return createWriteButton("Move messages…", {}, () => openMoveDialog(code));
  return (
    counts.running + counts.held + counts.dead === 0 && !counts.paused && partitions === 1 && createRemoveButton(code)
  );
}
