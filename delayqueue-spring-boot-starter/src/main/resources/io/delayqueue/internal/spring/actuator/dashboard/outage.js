// The banner that shows why polling fails.
import { ApiError } from "./api.js";
import { getElement, h, patchChildren, createErrorDetails } from "./dom.js";
import { formatTimestampWithOffset } from "./format.js";
import { notifyChange, getLatestSnapshot } from "./polling.js";

/** The sessionStorage key that keeps the URL fragment during a form login, which would drop it. */
const ROUTE_STORAGE_KEY = "delayqueue-view";

function signIn() {
  sessionStorage.setItem(ROUTE_STORAGE_KEY, location.hash);
  location.reload();
}

export function restoreRouteAfterSignIn() {
  const savedRoute = sessionStorage.getItem(ROUTE_STORAGE_KEY);
  sessionStorage.removeItem(ROUTE_STORAGE_KEY);
  if (savedRoute) history.replaceState(null, "", savedRoute);
}

/** @param {unknown} error the polling error, or null to hide the banner */
export function showOutage(error) {
  const banner = getElement("outage");
  const redisMessage = error instanceof ApiError && error.redisMessage;
  const signedOut = error instanceof ApiError && error.status === 401;
  if (!error && !banner.hidden) notifyChange();
  banner.hidden = !error;
  document.body.classList.toggle("stale", Boolean(error));
  getElement("pulse").className = `badge ${error ? "bad" : "good"}`;
  getElement("pulse").textContent = !error
    ? "Live"
    : redisMessage
      ? "Redis down"
      : signedOut
        ? "Signed out"
        : "Offline";
  if (!(error instanceof Error)) return;
  const snapshot = getLatestSnapshot();
  patchChildren(
    banner,
    h("strong", {}, error.message),
    signedOut ? h("button", { click: signIn }, "Sign in") : " The page keeps trying.",
    snapshot && ` The figures below are from ${formatTimestampWithOffset(snapshot.at)}.`,
    redisMessage && createErrorDetails(redisMessage),
  );
}
