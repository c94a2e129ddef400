// Paginated tables of messages.
/** @import {Column} from "./dom.js" */
/** @import {Page, Params, Summary} from "./types.js" */
import { access, get } from "./api.js";
import {
  createBadge,
  createEmptyState,
  createErrorNotice,
  setChildren,
  patchChildren,
  h,
  createMutedText,
  createTable,
} from "./dom.js";
import { abbreviateError, formatSize, formatTimestamp } from "./format.js";
import { createQueueLink } from "./queue-status.js";
import { createMessageLink, createStateBadge, createTimeLabel } from "./labels.js";
import { getRedisTime, onChange, startPolling } from "./polling.js";
import { watchRoute, navigate, getRoute } from "./route.js";

const PAGE_SIZE = 15;

/** @param {{error?: string | null}} item @param {boolean} failed whether the item has an error, which may be redacted */
export const renderError = ({ error }, failed) =>
  error
    ? h("bdi", { title: error }, abbreviateError(error))
    : failed && !access.showsValues && createMutedText("hidden");

/** @satisfies {Record<string, Column<Summary>>} */
export const COLUMN = {
  id: { title: "Id", className: "key", cell: createMessageLink },
  queue: { title: "Queue", cell: (message) => createQueueLink(message.queueCode) },
  state: { title: "State", cell: (message) => createStateBadge(message.state) },
  due: { title: "Due", cell: (message) => createTimeLabel(message.dueAt) },
  died: { title: "Died", cell: (message) => createTimeLabel(message.failedAt) },
  attempts: { title: "Attempts", className: "number hide-on-mobile", cell: (message) => `${message.attempts ?? "–"}` },
  size: { title: "Size", className: "number hide-on-mobile", cell: (message) => formatSize(message.size) },
  error: {
    title: "Last error",
    className: "grow",
    cell: (message) => {
      const error = renderError(message, Boolean(message.failedAt));
      return message.onDeadFailure ? h("span", {}, createBadge("Callback failed", "bad"), " ", error) : error;
    },
  },
};

/** @param {Column<Summary>} timeColumn */
export const createMessageColumns = (timeColumn) => [COLUMN.id, timeColumn, COLUMN.attempts, COLUMN.size, COLUMN.error];

/**
 * Loads up to `limit` messages, following the cursor when a filtered scan returns fewer.
 * @param {string} view @param {Params} params @param {number} limit @param {AbortSignal} signal
 */
export async function loadPage(view, params, limit, signal) {
  /** @type {Page} */
  const page = { messages: [], next: params.cursor ?? null };
  do {
    /** @type {Page} */
    const response = await get(view, { ...params, cursor: page.next, limit: `${limit - page.messages.length}` });
    page.messages.push(...response.messages);
    page.next = response.next;
  } while (page.next && page.messages.length < limit && !signal.aborted);
  return page;
}

/**
 * Creates a list. By default it reloads only on Refresh or after a write, so that rows do not move under the pointer.
 * @param {AbortSignal} signal
 * @param {object} spec
 * @param {string} spec.view
 * @param {() => Params} spec.params called at each refresh; its result applies to all pages until the next refresh
 * @param {Column<Summary>[]} spec.columns
 * @param {HTMLElement} spec.emptyState
 * @param {string} [spec.layout] see `createTable`
 * @param {number} [spec.pollIntervalMillis] makes the list poll; only for a view whose order is stable
 * @param {(messages: Summary[]) => Promise<Summary[]>} [spec.prepareRows] adds data that the view does not return
 * @param {(params: Params | null) => void} [spec.onShow] receives the rows' request parameters, or null for no rows
 */
export function createMessageList(signal, spec) {
  const { view, params, columns, emptyState, layout = "cards", pollIntervalMillis, prepareRows, onShow } = spec;
  /** The previous page's route, by cursor. Cursors only go forward, so it covers visited pages. @type {Map<unknown, Params>} */
  const previousPages = new Map();
  const container = h("div");
  let currentParams = params();
  const refreshParams = () => (currentParams = params());
  onChange(signal, refreshParams);

  watchRoute(signal, ["page", "cursor"], (signal, pageRoute) => {
    const pageNumber = pageRoute.cursor ? Number(pageRoute.page) || 2 : 1;
    const previousPage = previousPages.get(pageRoute.cursor) ?? (pageNumber <= 2 ? { page: null, cursor: null } : null);
    const rows = h("div", { id: "messages" }, h("p", { class: "empty" }, "Loading…"));
    const footer = h("footer", { class: "row" });
    let latestRequestId = 0;
    /** @param {string} text @param {Params | false} targetRoute @param {string} [className] */
    const createPageButton = (text, targetRoute, className) =>
      h(
        "button",
        {
          class: className,
          disabled: !targetRoute,
          "data-route": JSON.stringify(targetRoute),
          click: () => navigate({ ...getRoute(), ...targetRoute }),
        },
        text,
      );

    /** @param {string | null} next */
    function showFooter(next) {
      if (next) previousPages.set(next, pageRoute);
      patchChildren(
        footer,
        !pollIntervalMillis && h("button", { click: () => (refreshParams(), load()) }, "Refresh"),
        createMutedText(
          `Page ${pageNumber}`,
          h("span", { class: "hide-on-mobile" }, `, as of ${formatTimestamp(getRedisTime()).slice(11)}`),
        ),
        previousPage
          ? createPageButton("Previous", pageNumber > 1 && previousPage, "align-right")
          : createPageButton("First", { page: null, cursor: null }, "align-right"),
        createPageButton("Next", next !== null && { page: `${pageNumber + 1}`, cursor: next }),
      );
    }
    async function load() {
      const [requestId, requestParams] = [++latestRequestId, currentParams];
      const isCurrent = () => requestId === latestRequestId && !signal.aborted;
      try {
        const { messages, next } = await loadPage(
          view,
          { ...requestParams, cursor: pageRoute.cursor },
          PAGE_SIZE,
          signal,
        );
        const items = prepareRows ? await prepareRows(messages) : messages;
        if (!isCurrent()) return;
        if (items.length > 0) patchChildren(rows, createTable(columns, items, layout));
        else if (pageNumber === 1) patchChildren(rows, emptyState.cloneNode(true));
        else if (pollIntervalMillis)
          patchChildren(rows, createEmptyState("End of the list", "Nothing follows the previous page."));
        else return navigate({ ...getRoute(), page: null, cursor: null }, "replace");
        showFooter(next);
        onShow?.(messages.length > 0 ? requestParams : null);
      } catch (error) {
        if (!isCurrent()) return;
        patchChildren(rows, createErrorNotice(error));
        showFooter(null);
        onShow?.(null);
      }
    }

    // The old rows stay until the new ones have loaded, so that the scroll position does not jump.
    if (!container.hasChildNodes()) setChildren(container, rows, footer);
    async function loadAndShow() {
      await load();
      if (signal.aborted || container.contains(rows)) return;
      setChildren(container, rows, footer);
      if (container.getBoundingClientRect().top < 0) container.scrollIntoView();
    }
    if (pollIntervalMillis) return void startPolling(signal, pollIntervalMillis, loadAndShow);
    loadAndShow();
    onChange(signal, load);
  });
  return container;
}
