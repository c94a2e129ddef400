// Routing. The URL fragment holds all view state, so that Back, a reload and a shared link restore the view.
/** @import {Params} from "./types.js" */
import { toQueryString } from "./api.js";

/** @returns {Params} */
export const getRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Returns the URL fragment for a route. @param {Params} params */
export const toHref = (params) => `#${toQueryString(params)}`;

/** @param {Params} params @param {"assign" | "replace"} [method] "replace" adds no browser history entry */
export const navigate = (params, method = "assign") => location[method](toHref(params));

/**
 * Calls `render` now, and again whenever one of the route parameters in `names` changes.
 * @param {AbortSignal} signal
 * @param {string[]} names
 * @param {(signal: AbortSignal, params: Params) => void} render its signal aborts before the next call
 */
export function watchRoute(signal, names, render) {
  let renderController = new AbortController();
  let renderedJson = "";
  function update() {
    const params = Object.fromEntries(names.map((name) => [name, getRoute()[name] || null]));
    if (JSON.stringify(params) === renderedJson) return;
    renderedJson = JSON.stringify(params);
    renderController.abort();
    renderController = new AbortController();
    render(renderController.signal, params);
  }
  addEventListener("hashchange", update, { signal });
  signal.addEventListener("abort", () => renderController.abort());
  update();
}
