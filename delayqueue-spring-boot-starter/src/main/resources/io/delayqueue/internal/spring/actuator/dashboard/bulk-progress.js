// Runs a bulk operation as a series of requests, in a dialog with a progress bar and a Stop button.
/** @import {Params, Progress} from "./types.js" */
import { UnconfirmedWriteError, post } from "./api.js";
import { openDialog, showToast } from "./dialogs.js";
import { createErrorNotice, setChildren, h, createNotice, createMutedText } from "./dom.js";
import { formatCount, pluralize } from "./format.js";
import { notifyChange } from "./polling.js";

const ID_IN_USE = "another message already has the same id";

/**
 * @param {string} action @param {Params} params
 * @param {{done: string, total: number, noun: string, keptReason?: string}} words
 */
export async function runBulkOperation(action, params, { done, total, noun, keptReason = ID_IN_USE }) {
  let stopped = false;
  /** @type {Progress} */
  let progress = { removed: 0, kept: 0, next: "start" };
  // The processed count can exceed `total` if messages arrived after it was computed.
  const formatTotal = () => pluralize(Math.max(total, progress.removed + progress.kept), noun);
  const formatProgress = (bound = "") => `${done} ${bound}${formatCount(progress.removed)} of ${formatTotal()}.`;
  const title = h("h2", { "aria-live": "polite" }, "Starting…");
  const bar = h("progress", { max: `${total}`, value: "0", "aria-label": "Progress" });
  const body = h("div", { class: "stack" }, bar);
  // A request in flight cannot be cancelled, so the final count needs its response.
  function stop() {
    stopped = true;
    setChildren(buttons, createMutedText("Stopping after the current request…"));
  }
  const buttons = h("div", { class: "row" }, h("button", { class: "align-right", click: stop }, "Stop"));
  const dialog = openDialog("Progress", "steps", title, body, buttons);
  dialog.addEventListener("close", stop);

  try {
    while (progress.next && !stopped) {
      progress = await post(action, { ...params, cursor: progress.next });
      bar.value = progress.removed + progress.kept;
      title.textContent = formatProgress();
    }
    const missingCount = progress.next ? 0 : total - progress.removed - progress.kept;
    title.textContent = progress.next ? `Stopped. ${formatProgress()}` : formatProgress();
    setChildren(
      body,
      progress.kept > 0 && createNotice("warn", `Kept ${pluralize(progress.kept, noun)}: ${keptReason}.`),
      missingCount > 0 && createMutedText(`The other ${formatCount(missingCount)} had gone since the count.`),
    );
  } catch (error) {
    const unconfirmed = error instanceof UnconfirmedWriteError;
    title.textContent = unconfirmed
      ? `${formatProgress("at least ")} The full count is unknown.`
      : `Failed. ${formatProgress()}`;
    setChildren(body, createErrorNotice(error), createMutedText("It is safe to start again for the rest."));
  }
  setChildren(buttons, h("button", { class: "align-right", click: () => dialog.close() }, "Close"));
  buttons.querySelector("button")?.focus();
  if (!dialog.open) showToast(createNotice("warn", title.textContent));
  notifyChange();
}
