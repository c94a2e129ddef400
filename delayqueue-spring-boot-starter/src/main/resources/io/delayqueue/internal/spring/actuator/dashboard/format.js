// Formats numbers, durations, timestamps and JSON for display.

/** @param {number} value */
export const formatCount = (value) => value.toLocaleString("en");

/** @param {number} value @param {string} noun */
export const pluralize = (value, noun) => `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} value */
export const formatCompact = (value) => value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} bytes */
export const formatSize = (bytes) =>
  bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86_400)} days`;
}

/** @param {string} time @param {number} now */
export function formatRelativeTime(time, now) {
  const seconds = Math.round((Date.parse(time) - now) / 1000);
  return seconds === 0 ? "now" : seconds > 0 ? `in ${formatDuration(seconds)}` : `${formatDuration(-seconds)} ago`;
}

/** Formats a time in the browser's zone, as 2030-01-31 18:00:00. @param {string | number} time */
export const formatTimestamp = (time) => new Date(time).toLocaleString("sv");

/** Formats a time as 2030-01-31 18:00:00 UTC+1. The offset disambiguates a repeated hour. @param {string} time */
export function formatTimestampWithOffset(time) {
  const zone = new Date(time).toLocaleString("en", { timeZoneName: "shortOffset" }).replace(/.*GMT(\+0$)?/, "UTC");
  return `${formatTimestamp(time)} ${zone}`;
}

/** Removes the package from the exception class name at the start of `error`. @param {string} error */
export const abbreviateError = (error) => error.replace(/^(?:[a-z_]\w*\.)+(?=[A-Z][\w$]*(?::|$))/, "");

/** Indents JSON by tokens, since re-serializing would round long numbers. Returns other text unchanged. @param {string} text */
export function indentJson(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const createLineBreak = () => "\n" + "  ".repeat(Math.min(depth, 20));
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return (depth++, token + createLineBreak());
    if (token === "}" || token === "]") return (depth--, createLineBreak() + token);
    return token === "," ? token + createLineBreak() : token === ":" ? ": " : token.trim();
  });
}
