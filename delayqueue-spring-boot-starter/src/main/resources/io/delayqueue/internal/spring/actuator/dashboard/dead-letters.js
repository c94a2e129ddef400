// A queue's dead-letter list, with its filter form and its bulk replay and purge buttons.
/** @import {Params} from "./types.js" */
import { access } from "./api.js";
import { createCauseList } from "./causes.js";
import { createWriteButton } from "./dialogs.js";
import { createEmptyState, h, createNotice } from "./dom.js";
import { formatTimestamp } from "./format.js";
import { getRedisTime } from "./polling.js";
import { COLUMN, createMessageColumns, createMessageList } from "./messages.js";
import { navigate } from "./route.js";
import { openBulkDialog } from "./bulk-dialog.js";

const REVERSED_RANGE_MESSAGE = "“Died from” must be earlier than “Died before”.";

/** @param {Params} filter */
const isReversed = ({ from, until }) => Date.parse(from ?? "") > Date.parse(until ?? "");

/** Caps `until` at the current time, so that the filter excludes later dead letters. @param {Params} filter */
function capAtCurrentTime(filter) {
  const end = Math.max(getRedisTime() + 1, Date.parse(filter.from ?? "") || 0);
  const isOpenEnded = !filter.until || Date.parse(filter.until) > end;
  return isOpenEnded ? { ...filter, until: new Date(end).toISOString() } : filter;
}

/**
 * Creates a datetime-local input. That type cannot represent every instant, such as one in the hour that repeats when
 * daylight saving time ends, so the filter's original value is returned until the user edits the input.
 * @param {string} name @param {Params} filter
 */
function createTimeInput(name, filter) {
  const originalValue = filter[name];
  const value = originalValue && formatTimestamp(originalValue).replace(" ", "T");
  const input = h("input", { id: `filter-${name}`, type: "datetime-local", step: "1", max: "9999-12-31T00:00", value });
  const initialText = input.value;
  const readValue = () =>
    input.value === initialText && initialText ? originalValue : input.value && new Date(input.value).toISOString();
  return { input, readValue };
}

/** @param {AbortSignal} signal @param {string} queue @param {Params} filter */
export function createDeadLetterList(signal, queue, filter) {
  /** The filter that the displayed rows were loaded with, or null if there are no rows. @type {Params | null} */
  let displayedFilter = null;
  let edited = false;
  const [from, until] = [createTimeInput("from", filter), createTimeInput("until", filter)];
  const error = h("input", {
    id: "filter-error",
    type: "search",
    maxlength: "200",
    value: filter.error,
    disabled: !access.showsValues,
    placeholder: access.showsValues ? "Any error" : "Error text is hidden",
  });
  const bulkButtons = [
    createWriteButton("Replay…", {}, () => displayedFilter && openBulkDialog("replay", displayedFilter)),
    createWriteButton("Purge…", { class: "bad" }, () => displayedFilter && openBulkDialog("purge", displayedFilter)),
  ];
  const applyButton = h("button", { id: "filter-apply" }, "Filter");

  /** Disables the bulk actions while the form has unapplied edits, since their filter would be ambiguous. */
  function updateButtons() {
    applyButton.classList.toggle("primary", edited);
    bulkButtons.forEach((button) => (button.disabled = !access.writable || !displayedFilter || edited));
  }
  function input() {
    edited = true;
    updateButtons();
  }
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    edited = false;
    navigate({
      queue,
      list: "dead",
      ...filter,
      error: error.value.trim(),
      from: from.readValue(),
      until: until.readValue(),
    });
    updateButtons();
  }

  updateButtons();
  const form = h(
    "form",
    { class: "row filter", input, submit },
    h("label", {}, "Error contains", error),
    h("label", {}, "Died from", from.input),
    h("label", {}, "Died before", until.input),
    applyButton,
    ...bulkButtons,
  );
  if (isReversed(filter)) return [form, h("div", { id: "messages" }, createNotice("warn", REVERSED_RANGE_MESSAGE))];
  const causes = createCauseList(queue, filter);
  const list = createMessageList(signal, {
    view: "dead",
    params() {
      const params = { queue, ...capAtCurrentTime(filter) };
      causes.load(params);
      return params;
    },
    columns: createMessageColumns(COLUMN.died),
    emptyState: Object.values(filter).some(Boolean)
      ? createEmptyState("No dead letter passes the filter", "Widen it, or clear it.")
      : createEmptyState("No dead letters", "Messages that have used all their retries show here."),
    onShow(params) {
      displayedFilter = params;
      updateButtons();
    },
  });
  return [causes.container, form, list];
}
