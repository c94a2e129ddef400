// The entry point: renders the page for the current route, and sets up the header's controls.
/** @import {Params} from "./types.js" */
import { access, loadAccess } from "./api.js";
import { watchDetailsRoute } from "./details.js";
import { getElement, setChildren } from "./dom.js";
import { notifyChange, clearSnapshots, startPolling, loadSnapshot } from "./polling.js";
import { restoreRouteAfterSignIn, showOutage } from "./outage.js";
import { createOverviewPage } from "./overview.js";
import { createQueuePage } from "./queue.js";
import { watchRoute, navigate } from "./route.js";
import { createJobsPage } from "./schedules.js";
import { createSearchPage } from "./search.js";
import { initializeTheme } from "./theme.js";

const searchInput = /** @type {HTMLInputElement} */ (getElement("search-id"));

/** @param {AbortSignal} signal @param {Params} params */
function createPage(signal, { find, queue, view }) {
  if (find) return createSearchPage(signal, find);
  if (queue) return createQueuePage(signal, queue);
  return view === "jobs" ? createJobsPage(signal) : createOverviewPage(signal);
}

/** Updates the document's title and the header for a route. @param {Params} params */
function showRoute({ find, queue, view }) {
  const isJobsPage = !find && !queue && view === "jobs";
  document.title = [isJobsPage ? "Jobs" : (find ?? queue), "delayqueue"].filter(Boolean).join(" · ");
  getElement("page-jobs").ariaCurrent = isJobsPage ? "page" : null;
  getElement("page-queues").ariaCurrent = isJobsPage || find ? null : "page";
  searchInput.value = find ?? "";
}

/** @param {AbortSignal} signal @param {Params} params */
function renderPage(signal, params) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  getElement("read-only").hidden = access.writable;
  getElement("hints").textContent = `Times are by Redis's clock, in ${zone}. ${access.whyReadOnly}`;
  setChildren(getElement("view"), ...createPage(signal, params));
  watchDetailsRoute(signal);
}

/**
 * Renders a page after the first snapshot has supplied Redis's time, and again when the user's permissions change.
 * @param {AbortSignal} signal @param {Params} params
 */
function openPage(signal, params) {
  /** @type {AbortController | null} */
  let renderController = null;
  signal.addEventListener("abort", () => renderController?.abort());
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  showRoute(params);
  setChildren(getElement("view"));
  getElement("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  clearSnapshots();
  startPolling(signal, 1000, async () => {
    try {
      await loadSnapshot(signal, params.find ? null : params.queue);
      const accessChanged = !signal.aborted && (await loadAccess());
      if (signal.aborted) return;
      showOutage(null);
      if (renderController && !accessChanged) return;
      renderController?.abort();
      renderController = new AbortController();
      renderPage(renderController.signal, params);
    } catch (error) {
      if (!signal.aborted) showOutage(error);
    }
  });
}

getElement("search").addEventListener("submit", (event) => {
  event.preventDefault();
  navigate({ find: searchInput.value });
  notifyChange();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  searchInput.focus();
  searchInput.select();
});
initializeTheme();
restoreRouteAfterSignIn();
watchRoute(new AbortController().signal, ["find", "queue", "view"], openPage);
