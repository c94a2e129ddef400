// The confirmation dialog of a bulk replay or purge, with a count and a preview.
/** @import {Params, Selection} from "./types.js" */
import { get } from "./api.js";
import { openDialog } from "./dialogs.js";
import { createErrorNotice, setChildren, h, createNotice, createMutedText } from "./dom.js";
import { abbreviateError, formatCount, pluralize, formatTimestampWithOffset } from "./format.js";
import { getStallReason } from "./queue-status.js";
import { getLatestSnapshot } from "./polling.js";
import { loadPage } from "./messages.js";
import { runBulkOperation } from "./bulk-progress.js";

const SPREAD_OPTIONS = {
  "0s": "All at once",
  "1m": "Over a minute",
  "10m": "Over 10 minutes",
  "1h": "Over an hour",
  "6h": "Over 6 hours",
  "1d": "Over a day",
};
const ACTION_LABELS = {
  replay: {
    verb: "Replay",
    done: "Replayed",
    effect: "Their attempts start again. One whose id names a newer message stays dead.",
  },
  purge: { verb: "Purge", done: "Purged", effect: "They are deleted for good." },
};

/** @param {Params} filter */
function describeFilter({ queue, cause, error, from, until }) {
  const times = [
    from && `from ${formatTimestampWithOffset(from)}`,
    until && `before ${formatTimestampWithOffset(until)}`,
  ]
    .filter(Boolean)
    .join(" and ");
  return `All in ${queue} that died ${cause ? "of this cause " : ""}${times}${error ? `, and whose error contains “${error}”` : ""}.`;
}

/** @param {"replay" | "purge"} action @param {Params} filter the list's filter, including `queue` */
export async function openBulkDialog(action, filter) {
  const { verb, done, effect } = ACTION_LABELS[action];
  const dialogController = new AbortController();
  const title = h("h2", {}, "Counting…");
  const body = h("div", { class: "stack" });
  const buttons = h(
    "div",
    { class: "row" },
    h("button", { class: "align-right", click: () => dialog.close() }, "Back"),
  );
  const dialog = openDialog(`${verb} dead letters`, "bulk", title, h("p", {}, describeFilter(filter)), body, buttons);
  dialog.addEventListener("close", () => dialogController.abort());
  try {
    /** @type {Selection} */
    const { selection, count: total } = await get("dead-count", filter);
    if (total === 0) return void (title.textContent = `No dead letter to ${action}`);
    const { messages } = await loadPage("dead", filter, 5, dialogController.signal);
    const sample = messages.map(({ id, error }) =>
      h("li", {}, h("bdi", {}, id), " ", createMutedText(error && abbreviateError(error))),
    );
    const omittedCount = total - messages.length;
    const stallReason = action === "replay" && getLatestSnapshot()?.queues.map(getStallReason)[0];
    const spread = h(
      "select",
      { id: "spread" },
      ...Object.entries(SPREAD_OPTIONS).map(([value, text]) => h("option", { value }, text)),
    );
    title.textContent = `${verb} ${pluralize(total, "dead letter")}?`;
    setChildren(
      body,
      h(
        "ul",
        { class: "sample" },
        ...sample,
        omittedCount > 0 && h("li", {}, createMutedText(`and ${formatCount(omittedCount)} more`)),
      ),
      h("p", {}, effect),
      stallReason && createNotice("warn", stallReason),
      action === "replay" && h("label", {}, "When they fall due", spread),
    );
    const click = () => {
      dialog.close();
      runBulkOperation(action, { selection, spread: spread.value }, { done, total, noun: "dead letter" });
    };
    const className = action === "purge" ? "primary bad" : "primary";
    // This button appears asynchronously, so like a new dialog it ignores taps briefly (CSS class "tap-guard").
    buttons.append(h("button", { class: `${className} tap-guard`, click }, `${verb} ${formatCount(total)}`));
  } catch (error) {
    title.textContent = "Could not count";
    setChildren(body, createErrorNotice(error));
  }
}
