// Dead-letter counts by cause. Selecting a cause filters the list, and so also a bulk replay or purge.
/** @import {Cause, Params} from "./types.js" */
import { get } from "./api.js";
import { createErrorNotice, setChildren, h, createMutedText } from "./dom.js";
import { abbreviateError, formatCount } from "./format.js";
import { toHref } from "./route.js";

/** @param {Cause} cause */
function formatCause({ cause, error }) {
  if (cause === "none") return "No stack trace";
  return error ? abbreviateError(error) : `Cause ${cause}`;
}

/** @param {string} queue @param {Params} filter the filter parameters of the current route */
export function createCauseList(queue, filter) {
  const container = h("nav", { id: "causes", "aria-label": "Causes" });
  let latestRequestId = 0;
  /** @param {string | null} cause @param {number} deadLetterCount @param {string} name */
  const createLink = (cause, deadLetterCount, name) =>
    h(
      "a",
      { href: toHref({ queue, list: "dead", ...filter, cause }), "aria-current": cause === filter.cause && "true" },
      h("strong", {}, formatCount(deadLetterCount)),
      " ",
      h("bdi", {}, name),
    );

  /** @param {Params} params the request parameters of the dead-letter list */
  async function load(params) {
    const requestId = ++latestRequestId;
    try {
      /** @type {Cause[]} */
      const causes = await get("dead-causes", { ...params, cause: null });
      if (requestId !== latestRequestId) return;
      const total = causes.reduce((sum, entry) => sum + entry.count, 0);
      const links = causes.map((entry) => createLink(entry.cause, entry.count, formatCause(entry)));
      const children = [
        createMutedText("By cause, each with its newest error"),
        createLink(null, total, "All causes"),
        ...links,
      ];
      setChildren(container, ...(total > 0 || filter.cause ? children : []));
    } catch (error) {
      if (requestId === latestRequestId) setChildren(container, createErrorNotice(error));
    }
  }
  return { container, load };
}
