// DOM construction helpers. Strings become text nodes, so user-supplied text is never parsed as markup.
import { ApiError } from "./api.js";

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
const filterChildren = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * Creates an element. The name `h` is the hyperscript convention.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | boolean | null | undefined | ((event: Event) => unknown)>} [attributes] functions are listeners
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...filterChildren(children));
  return element;
}

/** @param {string} id */
export const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Element} parent @param {Child[]} children */
export const setChildren = (parent, ...children) => parent.replaceChildren(...filterChildren(children));

/**
 * Like `setChildren`, but reuses unchanged nodes, which preserves the focus, the text selection and a pending click.
 * A button is reused only if `isEqualNode` holds, so its attributes must identify what its listener acts on.
 * @param {Element} parent @param {Child[]} children
 */
export function patchChildren(parent, ...children) {
  const newNodes = filterChildren(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const oldNodes = [...parent.childNodes];
  oldNodes.slice(newNodes.length).forEach((node) => node.remove());
  newNodes.forEach((node, i) => {
    const oldNode = oldNodes[i];
    if (oldNode instanceof HTMLDetailsElement && node instanceof HTMLDetailsElement) node.open = oldNode.open;
    if (!oldNode) parent.append(node);
    else if (oldNode.isEqualNode(node)) return;
    else if (
      oldNode instanceof Element &&
      oldNode.tagName !== "BUTTON" &&
      oldNode.cloneNode().isEqualNode(node.cloneNode())
    ) {
      patchChildren(oldNode, ...node.childNodes);
    } else {
      const focused = oldNode === document.activeElement;
      oldNode.replaceWith(node);
      if (focused && node instanceof HTMLElement) node.focus();
    }
  });
}

/**
 * @template T
 * @typedef {{title: string, className?: string, cell: (item: T) => Child}} Column
 */

/**
 * @template T @param {Column<T>[]} columns @param {T[]} items
 * @param {string} [layout] "cards" stacks the cells on a phone, and "cards labelled" also shows each cell's title
 */
export function createTable(columns, items, layout) {
  const head = h(
    "tr",
    {},
    ...columns.map(({ title, className }) => h("th", { scope: "col", class: className }, title)),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      {},
      ...columns.map(({ title, className, cell }) => h("td", { class: className, "data-title": title }, cell(item))),
    ),
  );
  return h("div", { class: "scroll" }, h("table", { class: layout }, h("thead", {}, head), h("tbody", {}, ...rows)));
}

/** @param {string} title @param {Child} aside @param {Child[]} children */
export const createPanel = (title, aside, ...children) =>
  h("section", { class: "panel" }, h("header", { class: "row" }, h("h2", {}, title), aside), ...children);

/** @param {string} tone @param {Child[]} children */
export const createNotice = (tone, ...children) => h("div", { class: `notice ${tone}` }, ...children);

/** Creates a collapsed section with an error message of Redis or Redisson. @param {string} text */
export const createErrorDetails = (text) => h("details", {}, h("summary", {}, "Technical details"), h("pre", {}, text));

/** @param {unknown} error */
export function createErrorNotice(error) {
  if (!(error instanceof Error)) return createNotice("bad", String(error));
  const rootCause = error.cause ?? error;
  return createNotice(
    "bad",
    error.message,
    rootCause instanceof ApiError && rootCause.redisMessage && createErrorDetails(rootCause.redisMessage),
  );
}

/** @param {string} title @param {string} advice */
export const createEmptyState = (title, advice) => h("p", { class: "empty" }, h("strong", {}, title), advice);

/** @param {string} text @param {string} [tone] */
export const createBadge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {Child[]} children */
export const createMutedText = (...children) => h("span", { class: "muted" }, ...children);
