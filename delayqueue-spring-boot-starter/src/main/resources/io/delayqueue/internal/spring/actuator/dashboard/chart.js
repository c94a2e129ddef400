// A uPlot time-series chart that resizes with its container and redraws when the theme changes.
import uPlot from "./uplot.js";
import { h } from "./dom.js";
import { formatTimestamp } from "./format.js";

/** Tick increments of 1, 2 or 5 times a power of ten, since the y-axis labels show few digits. */
const TICK_INCREMENTS = Array.from({ length: 12 }, (_, i) => [1, 2, 5].map((step) => (step * 10 ** i) / 100)).flat();

/** Resolves a CSS color variable, which a canvas cannot do. @param {string} name @param {number} [opacity] */
function resolveColor(name, opacity = 1) {
  const probe = document.body.appendChild(h("span", { hidden: true }));
  probe.style.color = `var(--${name})`;
  const rgb = getComputedStyle(probe).color;
  probe.remove();
  return rgb.replace(")", `, ${opacity})`);
}

/** @param {number} seconds @param {number} step */
function formatTick(seconds, step) {
  const date = new Date(seconds * 1000);
  if (step >= 86_400) return date.toLocaleDateString("en", { month: "short", day: "numeric" });
  return formatTimestamp(date.getTime()).slice(11, step < 60 ? 19 : 16);
}

/**
 * Returns the index of the bar under the pointer. uPlot's default, the nearest start time, can select the next bar.
 * @type {uPlot.Cursor.DataIdxRefiner}
 */
const findBarIndex = (self, _, nearest, time) => (nearest > 0 && self.data[0][nearest] > time ? nearest - 1 : nearest);

/**
 * @param {AbortSignal} signal
 * @param {object} spec
 * @param {string} spec.label
 * @param {{label: string, tone: string}[]} spec.series
 * @param {(value: number) => string} spec.format
 * @param {(time: number) => string} [spec.formatTime]
 * @param {number} spec.minYMax the minimum upper bound of the y-axis
 * @param {boolean} [spec.bars] draws bars, each covering the interval that starts at its time
 */
export function createChart(signal, { label, series, format, formatTime = formatTimestamp, minYMax, bars }) {
  const container = h("div", { class: "chart", role: "img", "aria-label": label });
  const height = 150;
  const axis = { stroke: () => resolveColor("muted"), font: "11px sans-serif", ticks: { show: false } };
  const plot = new uPlot(
    {
      width: 300,
      height,
      padding: [8, 26, 0, 0],
      cursor: { y: false, drag: { x: false }, ...(bars ? { dataIdx: findBarIndex, points: { show: false } } : {}) },
      legend: { markers: { width: 0, fill: (_, index) => `var(--${series[index - 1].tone})` } },
      scales: {
        x: {
          range: (self, first, last) =>
            bars ? [first, last + self.data[0][1] - first] : [Math.min(first, last - 60), last],
        },
        y: { range: (_, __, maxValue) => [0, Math.max(minYMax, (maxValue ?? 0) * 1.1)] },
      },
      axes: [
        {
          ...axis,
          size: 26,
          space: 80,
          grid: { show: false },
          values: (_, times, __, ___, step) => times.map((time) => formatTick(time, step)),
        },
        {
          ...axis,
          size: 56,
          space: 28,
          incrs: TICK_INCREMENTS,
          grid: { stroke: () => resolveColor("line"), width: 1 },
          values: (_, values) => values.map(format),
        },
      ],
      series: [
        { label: "Time", value: (_, time) => (time == null ? "–" : formatTime(time * 1000)) },
        ...series.map(({ label, tone }) => ({
          label,
          stroke: () => resolveColor(tone),
          fill: () => resolveColor(tone, bars ? 0.8 : 0.12),
          width: bars ? 0 : 2,
          points: { show: false },
          ...(bars ? { paths: uPlot.paths.bars?.({ align: 1, size: [0.8] }) } : {}),
          /** @type {uPlot.Series.Value} */
          value: (_, value) => (value == null ? "–" : format(value)),
        })),
      ],
    },
    [[], ...series.map(() => [])],
    container,
  );
  const resizeObserver = new ResizeObserver(() => plot.setSize({ width: container.clientWidth, height }));
  resizeObserver.observe(container);
  addEventListener("theme", () => plot.redraw(), { signal });
  signal.addEventListener("abort", () => {
    resizeObserver.disconnect();
    plot.destroy();
  });
  /** @param {number[]} times in seconds @param {(number | null)[][]} values */
  const setData = (times, ...values) => plot.setData([times, ...values]);
  return { container, setData };
}
