// The details dialog of one message. The route parameter `open` shows it over any page, and it polls for changes.
/** @import {Child} from "./dom.js" */
/** @import {SearchResult, Message, Params, Series, Summary} from "./types.js" */
import { createActionButtons } from "./actions.js";
import { access, get } from "./api.js";
import { openDialog } from "./dialogs.js";
import { createErrorNotice, setChildren, h, createNotice, patchChildren, createMutedText } from "./dom.js";
import { indentJson, formatCount, formatSize } from "./format.js";
import { createQueueLink } from "./queue-status.js";
import { createStateBadge, createTimeLabel } from "./labels.js";
import { startPolling } from "./polling.js";
import { watchRoute, navigate, toHref, getRoute } from "./route.js";
import { createDurationLabel, renderRunLog } from "./run-log.js";
import { createLastRunLabel, createNextRunsLabel, createScheduleBadges, isSeries } from "./series-status.js";

const MAX_PAYLOAD_CHARS = 200_000;

/** @type {Record<string, string>} */
const NOTES = {
  CANCELLED: "It was cancelled while running. This run goes on, and none follows it.",
  REPLACED: "It was replaced while running. This run goes on, and the newer message follows it.",
  AFTER_RUN: "It waits for the current run of its id to end.",
  AFTER_TRANSACTION: "It waits for the end of a transaction that would change it.",
  IN_DOUBT: "Nobody knows whether the transaction that scheduled it committed.",
  REPLAYED: "It is a dead run of a schedule, replayed. It runs once, between the runs of the schedule.",
  EXTRA_RUN: "It is an extra run of a schedule, added by Run now. It never overlaps another run of the schedule.",
  CANCELS: "This is a cancel that waits for its transaction.",
  RESCHEDULES: "This is a reschedule that waits for its transaction.",
};

/** @param {[string, Child][]} pairs */
const createDefinitionList = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    ...pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
  );

/** @param {string} title @param {Child[]} children */
const createSection = (title, ...children) => h("section", {}, h("h3", {}, title), ...children);

/** @param {Message} message */
function renderValues({ summary, error, headers = {}, payload, payloadBase64 }) {
  if (!access.showsValues)
    return [
      createNotice(
        "",
        "The payload, headers and error are hidden. To show them, set management.endpoint.delayqueue.show-values.",
      ),
    ];
  const callbackError = summary.onDeadFailure?.error;
  const text = payload ?? payloadBase64 ?? "";
  const truncated = text.length > MAX_PAYLOAD_CHARS;
  const payloadElement = h(
    "pre",
    { id: "payload", tabindex: "0" },
    truncated ? text.slice(0, MAX_PAYLOAD_CHARS) : indentJson(text),
  );
  return [
    error && createSection("Last error", h("pre", { id: "error", tabindex: "0" }, error)),
    callbackError && createSection("Callback error", h("pre", { id: "on-dead-error", tabindex: "0" }, callbackError)),
    text &&
      createSection(
        payloadBase64 ? "Payload, in Base64 since it is not text" : "Payload",
        payloadElement,
        truncated && createMutedText("Only its start is shown. The endpoint's view “message” has it all."),
      ),
    Object.keys(headers).length > 0 &&
      createSection(
        "Headers",
        createDefinitionList(Object.entries(headers).map(([name, value]) => [name, h("span", { class: "id" }, value)])),
      ),
  ];
}

/** @param {Series} series @returns {[string, Child][]} */
const describeSeries = (series) => [
  ["Repeats", series.schedule.rule],
  ["Next runs", createNextRunsLabel(series)],
  ["Last regular run", createLastRunLabel(series)],
  ["Its duration", series.schedule.lastDuration !== null && createDurationLabel(series.schedule.lastDuration)],
  ["Last success", createTimeLabel(series.schedule.lastSuccessAt)],
  ["Regular runs", formatCount(series.schedule.runs)],
];

/** @param {Summary} summary */
const renderSummary = (summary) => [
  summary.note && createNotice("warn", NOTES[summary.note]),
  summary.onDeadFailure && createNotice("warn", "Its dead-letter callback failed, and has no retry left."),
  createDefinitionList([
    ["State", isSeries(summary) ? createScheduleBadges(summary) : createStateBadge(summary.state)],
    ["Queue", createQueueLink(summary.queueCode)],
    ["Group", summary.group && h("span", { class: "id" }, summary.group)],
    ["Due", !isSeries(summary) && createTimeLabel(summary.dueAt)],
    [summary.state === "DEAD" ? "Died" : "Last failed", createTimeLabel(summary.failedAt)],
    ...(isSeries(summary) ? describeSeries(summary) : []),
    ["Attempts", `${summary.attempts}`],
    ["Size", formatSize(summary.size)],
  ]),
  h("div", { class: "row" }, ...createActionButtons(summary)),
];

/** @param {string} id */
const createNotFoundNotice = (id) =>
  createNotice("", "The message is no longer here. ", h("a", { href: toHref({ find: id }) }, "See what became of it"));

/** @param {AbortSignal} signal @param {Params} params */
function openDetails(signal, { open: id, in: queue, ref }) {
  if (!id) return;
  const head = h("div", { class: "stack" }, createMutedText("Loading…"));
  const body = h("div", { class: "stack" });
  const close = h("button", { class: "align-right", click: () => dialog.close() }, "Close");
  const dialog = openDialog(
    "Message",
    "drawer",
    h("header", { class: "row" }, h("h2", { class: "id" }, id), close),
    head,
    body,
  );
  signal.addEventListener("abort", () => dialog.close());
  dialog.addEventListener("close", () => navigate({ ...getRoute(), open: null, in: null, ref: null }), { signal });

  /** @type {Message | undefined} */
  let message;
  let previousJson = "";
  startPolling(signal, 1000, async () => {
    try {
      // The payload may be large, so it is read again only when the message has changed.
      /** @type {SearchResult} */
      const searchResult = await get("find", { queue, id });
      const currentJson = JSON.stringify(searchResult.messages.filter((summary) => summary.ref === ref));
      if (currentJson !== previousJson) {
        message = await get("message", { queue, id, ref }).catch((error) =>
          error.status === 404 ? undefined : Promise.reject(error),
        );
        previousJson = currentJson;
        setChildren(body, ...(message ? renderValues(message) : []));
      }
      patchChildren(
        head,
        ...(message ? renderSummary(message.summary) : [createNotFoundNotice(id)]),
        message?.summary.schedule && renderRunLog(searchResult),
      );
    } catch (error) {
      patchChildren(head, createErrorNotice(error));
    }
  });
}

/** @param {AbortSignal} signal */
export const watchDetailsRoute = (signal) => watchRoute(signal, ["open", "in", "ref"], openDetails);
