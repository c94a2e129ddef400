// The light and dark themes. The system preference applies until the user selects one.
import { getElement } from "./dom.js";

const THEME_STORAGE_KEY = "delayqueue-theme";

export function initializeTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  root.dataset.theme = localStorage.getItem(THEME_STORAGE_KEY) ?? "";
  system.addEventListener("change", () => dispatchEvent(new Event("theme")));
  getElement("theme").addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
    localStorage.setItem(THEME_STORAGE_KEY, (root.dataset.theme = dark ? "light" : "dark"));
    dispatchEvent(new Event("theme"));
  });
}
