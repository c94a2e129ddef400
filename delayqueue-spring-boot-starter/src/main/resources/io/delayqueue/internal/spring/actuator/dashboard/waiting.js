// The list of a queue's waiting messages, with a filter by id prefix.
/** @import {Params} from "./types.js" */
import { createEmptyState, h } from "./dom.js";
import { COLUMN, createMessageColumns, createMessageList } from "./messages.js";
import { navigate } from "./route.js";

/** @param {AbortSignal} signal @param {string} queue @param {Params} filter */
export function createWaitingList(signal, queue, { prefix }) {
  const prefixInput = h("input", {
    id: "filter-prefix",
    type: "search",
    maxlength: "256",
    placeholder: "Any id",
    value: prefix,
  });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    navigate({ queue, prefix: prefixInput.value.trimStart() });
  }
  const form = h(
    "form",
    { class: "row filter single", submit },
    h("label", {}, "Id starts with", prefixInput),
    h("button", { id: "filter-apply" }, "Filter"),
  );
  const list = createMessageList(signal, {
    view: "waiting",
    params: () => ({ queue, prefix }),
    columns: createMessageColumns(COLUMN.due),
    emptyState: prefix
      ? createEmptyState("No waiting message has this id prefix", "Ids are case-sensitive.")
      : createEmptyState("Nothing is waiting", "Scheduled messages and retries show here."),
  });
  return [form, list];
}
