// The chart of messages by due time, over the next hour, day or month.
/** @import {Forecast} from "./types.js" */
import { get } from "./api.js";
import { createChart } from "./chart.js";
import { h, createPanel, createMutedText } from "./dom.js";
import { formatCount, formatTimestamp } from "./format.js";
import { startPolling, getRedisTime } from "./polling.js";
import { watchRoute, navigate, getRoute } from "./route.js";

/** @param {number} intervalMillis in milliseconds @returns {(time: Date, steps: number) => number} */
const createFixedInterval = (intervalMillis) => (time, steps) =>
  (Math.floor(time.getTime() / intervalMillis) + steps) * intervalMillis;

/** `start` returns the start of the bar that is `steps` bars after the one containing `time`. Days vary in length. */
const RANGES = [
  { name: "Hour", interval: "minute", bars: 60, start: createFixedInterval(60_000) },
  { name: "Day", interval: "half hour", bars: 48, start: createFixedInterval(1_800_000) },
  {
    name: "Month",
    interval: "day",
    bars: 30,
    /** @param {Date} time @param {number} steps */
    start: (time, steps) => new Date(time.getFullYear(), time.getMonth(), time.getDate() + steps).getTime(),
  },
];

/** @param {AbortSignal} signal @param {string | null} code null for all queues */
export function createForecastPanel(signal, code) {
  let range = RANGES[0];
  const bars = createChart(signal, {
    label: "Messages by due time",
    series: [{ label: "Due", tone: "accent" }],
    format: (value) => (Number.isInteger(value) ? formatCount(value) : ""),
    formatTime: (time) => formatTimestamp(time).slice(0, range.interval === "day" ? 10 : 16),
    minYMax: 4,
    bars: true,
  });
  const summary = createMutedText();
  const buttons = RANGES.map(({ name }) =>
    h("button", { click: () => navigate({ ...getRoute(), range: name }) }, name),
  );

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const today = new Date(getRedisTime());
    const edges = Array.from({ length: range.bars + 1 }, (_, steps) => range.start(today, steps));
    try {
      const ends = edges.slice(1).map((time) => new Date(time).toISOString());
      /** @type {Forecast} */
      const forecast = await get("forecast", { queue: code, ends: ends.join() });
      if (signal.aborted) return;
      bars.setData(
        edges.slice(0, -1).map((time) => time / 1000),
        forecast.counts,
      );
      const total = formatCount(forecast.counts.reduce((sum, value) => sum + value));
      const problemSuffix = forecast.problems.length > 0 ? " · some queues could not be read" : "";
      summary.textContent = `${total} in the next ${range.name.toLowerCase()}, by ${range.interval} · ${formatCount(forecast.later)} later${problemSuffix}`;
    } catch {
      summary.textContent = "not available just now";
    }
  }

  watchRoute(signal, ["range"], (signal, params) => {
    range = RANGES.find(({ name }) => name === params.range) ?? RANGES[0];
    buttons.forEach((button, i) => (button.ariaPressed = String(RANGES[i] === range)));
    startPolling(signal, 5000, () => load(signal));
  });
  const section = createPanel("Falling due", summary, bars.container);
  section.id = "forecast";
  section.firstElementChild?.append(h("div", { class: "row align-right" }, ...buttons));
  return section;
}
