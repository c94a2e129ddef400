// Modal dialogs, confirmations, and the toast that reports an action's result.
/** @import {Child} from "./dom.js" */
import { access } from "./api.js";
import { getElement, createErrorNotice, setChildren, h, createNotice } from "./dom.js";
import { notifyChange } from "./polling.js";

let toastTimeoutId = 0;

/** @param {HTMLElement} content */
export function showToast(content) {
  setChildren(getElement("toast"), content);
  clearTimeout(toastTimeoutId);
  toastTimeoutId = setTimeout(() => setChildren(getElement("toast")), 12_000);
}

/** Opens a modal dialog, which is removed when it closes. @param {string} label @param {string} className @param {Child[]} children */
export function openDialog(label, className, ...children) {
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: className, "aria-label": label, close: () => dialog.remove() },
    h("div", { class: "stack" }, ...children),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @typedef {{verb: string, question: string, effect: string, tone?: string}} Confirmation */

/** Resolves to whether the user confirmed. "Back" has the initial focus. @param {Confirmation} question @returns {Promise<boolean>} */
export function requestConfirmation({ verb, question, effect, tone = "" }) {
  const dialog = openDialog(
    question,
    "confirm",
    h("h2", {}, question),
    h("p", {}, effect),
    h(
      "div",
      { class: "row" },
      h("button", { class: "align-right", click: () => dialog.close() }, "Back"),
      h("button", { class: `primary ${tone}`, click: () => dialog.close("yes") }, verb),
    ),
  );
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}

/**
 * Creates a button that is disabled unless the user has write access.
 * @param {string} text @param {Record<string, string>} attributes @param {() => unknown} click
 */
export const createWriteButton = (text, attributes, click) =>
  h("button", { type: "button", disabled: !access.writable, title: access.whyReadOnly, ...attributes, click }, text);

/**
 * Creates a button that requests confirmation, runs `action`, and shows the result in a toast.
 * @param {Confirmation} question
 * @param {() => Promise<[tone: string, text: string]>} action resolves to the toast's content
 */
export function createActionButton(question, action) {
  return createWriteButton(question.verb, { class: question.tone ?? "", "data-asks": question.question }, async () => {
    if (!(await requestConfirmation(question))) return;
    const content = await action().then((result) => createNotice(...result), createErrorNotice);
    // A modal dialog would cover the toast.
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
    showToast(content);
    notifyChange();
  });
}
