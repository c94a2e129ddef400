// The count tiles and the throughput and lag charts, for one queue or for all.
/** @import {Overview, Sample} from "./types.js" */
import { get } from "./api.js";
import { createChart } from "./chart.js";
import { h, createPanel, patchChildren, createMutedText } from "./dom.js";
import { formatCompact, formatCount, formatDuration } from "./format.js";
import { computeRates, countAttempts, onSnapshot } from "./polling.js";

const HOUR_MILLIS = 3_600_000;
const MAX_POINTS = 120;

/** @param {number | null} value */
export const formatRate = (value) => (value === null ? "–" : formatCompact(value));

/** @param {AbortSignal} signal */
export function createTiles(signal) {
  const list = h("dl", { class: "tiles" });
  /** @param {string} title @param {string} value @param {string} [tone] */
  const createTile = (title, value, tone) =>
    h(
      "div",
      { class: "panel" },
      h("dt", {}, title),
      h("dd", { class: value === "0" || value === "–" ? "" : tone }, value),
    );
  onSnapshot(signal, ({ queues }) => {
    const allUnavailable = queues.length > 0 && queues.every((queue) => queue.partitions === 0);
    /** @param {"waiting" | "overdue" | "running" | "dead"} state */
    const formatTotal = (state) =>
      allUnavailable ? "–" : formatCount(queues.reduce((sum, queue) => sum + queue.counts[state], 0));
    patchChildren(
      list,
      createTile("Waiting", formatTotal("waiting")),
      createTile("Overdue", formatTotal("overdue"), "warn"),
      createTile("Running", formatTotal("running")),
      createTile("Dead", formatTotal("dead"), "bad"),
      createTile("Done / s", formatRate(computeRates("doneTotal")())),
      createTile("Failed / s", formatRate(computeRates("failedTotal")()), "bad"),
    );
  });
  return list;
}

/** @param {Sample} period */
const getDurationMillis = ({ from, until }) => Date.parse(until) - Date.parse(from);

/** Keeps the last hour, and merges adjacent samples up to 1 / MAX_POINTS of that range. @param {Sample[]} periods */
function downsample(periods) {
  const end = Date.parse(periods[periods.length - 1].until);
  const recent = periods.filter(({ until }) => Date.parse(until) > end - HOUR_MILLIS && Date.parse(until) <= end);
  const maxMergedMillis = (end - Date.parse(recent[0].from)) / MAX_POINTS;
  /** @type {Sample[]} */
  const merged = [];
  for (const next of recent) {
    const last = merged.at(-1);
    if (last && getDurationMillis(last) + getDurationMillis(next) <= maxMergedMillis) {
      const sums = { done: last.done + next.done, failed: last.failed + next.failed };
      merged[merged.length - 1] = { from: last.from, until: next.until, ...sums, lag: Math.max(last.lag, next.lag) };
    } else merged.push(next);
  }
  return merged;
}

/** @param {AbortSignal} signal @param {string | null} code null for all queues */
export function createActivityCharts(signal, code) {
  const throughput = createChart(signal, {
    label: "Runs a second",
    series: [
      { label: "Done", tone: "good" },
      { label: "Failed", tone: "bad" },
    ],
    format: formatCompact,
    minYMax: 4,
  });
  const lag = createChart(signal, {
    label: "Lag",
    series: [{ label: "Lag", tone: "warn" }],
    format: formatDuration,
    minYMax: 0.2,
  });
  /** @type {Sample[]} */
  let periods = [];
  /** @type {Overview | undefined} */
  let previousOverview;

  /** @param {Sample[]} samples */
  function renderSamples(samples) {
    if (samples.length === 0) return;
    periods = downsample(samples);
    const times = periods.map(({ until }) => Date.parse(until) / 1000);
    /** @param {"done" | "failed"} counter */
    const toRates = (counter) => periods.map((period) => (period[counter] * 1000) / getDurationMillis(period));
    throughput.setData(times, toRates("done"), toRates("failed"));
    lag.setData(
      times,
      periods.map((period) => period.lag),
    );
  }
  onSnapshot(signal, (overview) => {
    if (previousOverview && Date.parse(previousOverview.at) < Date.parse(overview.at)) {
      // The lag of a paused queue, or of one with no consumer, grows without bound and would dominate the scale.
      const consumed = overview.queues.filter((queue) => !queue.unattended && !queue.counts.paused);
      const period = {
        from: previousOverview.at,
        until: overview.at,
        done: countAttempts("doneTotal", previousOverview, overview),
        failed: countAttempts("failedTotal", previousOverview, overview),
        lag: consumed.reduce((maxLag, queue) => Math.max(maxLag, queue.counts.lag), 0),
      };
      renderSamples([...periods, period]);
    }
    previousOverview = overview;
  });
  get("last-hour", { queue: code }).then(
    (/** @type {Sample[]} */ pastSamples) => {
      const end = Date.parse(pastSamples.at(-1)?.until ?? "") || 0;
      if (!signal.aborted) renderSamples([...pastSamples, ...periods.filter(({ until }) => Date.parse(until) > end)]);
    },
    // Without past samples the charts start at the current time. The outage banner reports the error.
    () => {},
  );
  return h(
    "div",
    { class: "pair" },
    createPanel("Throughput", createMutedText("runs a second, all instances"), throughput.container),
    createPanel(
      "Lag",
      createMutedText(
        code === null ? "longest among queues being consumed" : "of the oldest due message, while being consumed",
      ),
      lag.container,
    ),
  );
}
