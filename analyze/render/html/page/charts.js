// Step times and memory over time.
"use strict";

const CHART = { width: 640, height: 190, left: 58, right: 632, top: 10, bottom: 168 };
const SERIES_TONES = ["kernel", "launch", "wait", "range", "stall", "call"];

// The grid and the labels of a chart, and the function that gives a value's height on it.
function chartFrame(label, largest, format, [first, last]) {
  const step = roundStep(largest / 4);
  const most = Math.max(Math.ceil(largest / step), 1) * step;
  const y = (value) => CHART.bottom - (Math.min(value, most) / most) * (CHART.bottom - CHART.top);
  const viewBox = `0 0 ${CHART.width} ${CHART.height}`;
  const svg = shape("svg", { class: "chart", viewBox, role: "img", "aria-label": label, onpointerleave: hideTooltip });
  for (let value = 0; value <= most; value += step) {
    svg.append(
      shape("line", { class: "grid", x1: CHART.left, x2: CHART.right, y1: y(value), y2: y(value) }),
      shape("text", { x: CHART.left - 6, y: y(value) + 4, "text-anchor": "end" }, value ? format(value) : "0"),
    );
  }
  svg.append(
    shape("text", { x: CHART.left, y: CHART.height - 6 }, first),
    shape("text", { x: CHART.right, y: CHART.height - 6, "text-anchor": "end" }, last),
  );
  return { svg, y };
}

const column = (x, width, top, attributes) =>
  shape("rect", { x, width, y: top, height: CHART.bottom - top, ...attributes });

function describeBar({ first, count, mean, start, end }) {
  if (count === 1) return `Step ${formatCount(first)}: ${formatDuration(mean)}`;
  const steps = `Steps ${formatCount(first)} to ${formatCount(first + count - 1)}`;
  return `${steps}: mean ${formatDuration(mean)}, slowest ${formatDuration(end - start)}`;
}

function describeSteps(steps, bars) {
  const source = steps.range ? `marked by the range ${steps.range}` : "found from the launches";
  const warmUp = steps.warmUp ? `, after ${formatCount(steps.warmUp)} of warm-up (grey, and cut at the top)` : "";
  const grouping = bars[0].count > 1 ? ` A bar shows the mean and the slowest of ${bars[0].count} steps.` : "";
  return `${counted(steps.count, "step")}, ${source}. Median ${formatDuration(steps.median)}${warmUp}.${grouping}`;
}

// Left and right move between the bars, and Enter opens one.
function addBarKeys(svg, targets, bars, status, open, describe = describeBar) {
  let chosen = -1;
  svg.setAttribute("tabindex", 0);
  svg.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && chosen >= 0) open(bars[chosen]);
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    chosen = clamp(chosen + move, 0, bars.length - 1);
    targets.forEach((target, index) => target.classList.toggle("chosen", index === chosen));
    status.textContent = `${describe(bars[chosen])}. Enter shows it on the timeline.`;
  });
}

function stepChart(steps, showOnTimeline) {
  if (!steps) return [note("No steps were found. An NVTX range named step marks them.")];
  const bars = steps.bars.map(([first, count, mean, start, end]) => ({ first, count, mean, start, end }));
  const isWarmUp = (bar) => bar.first <= steps.warmUp;
  const largest = Math.max(steps.median, ...bars.filter((bar) => !isWarmUp(bar)).map((bar) => bar.end - bar.start));
  const { svg, y } = chartFrame("Step times", largest * 1.1, formatDuration, ["step 1", formatCount(steps.count)]);
  const width = (CHART.right - CHART.left) / bars.length;
  const open = (bar) => showOnTimeline([bar.start, bar.end], describeBar(bar));
  const targets = bars.map((bar, index) => {
    const x = CHART.left + index * width;
    const fill = `var(--${isWarmUp(bar) ? "step" : "launch"})`;
    svg.append(
      column(x, width * 0.85, y(bar.end - bar.start), { style: { fill, opacity: 0.4 } }),
      column(x, width * 0.85, y(bar.mean), { style: { fill } }),
    );
    const onpointermove = (event) => showTooltip(event, describeBar(bar));
    return column(x, width, CHART.top, { class: "target", onpointermove, onclick: () => open(bar) });
  });
  const median = y(steps.median);
  svg.append(...targets, shape("line", { class: "median", x1: CHART.left, x2: CHART.right, y1: median, y2: median }));
  const status = element("p", { class: "note", "aria-live": "polite" }, "Choose a bar to see it on the timeline.");
  addBarKeys(svg, targets, bars, status, open);
  return [element("p", {}, describeSteps(steps, bars)), svg, status];
}

function memoryChart({ start, width, total, series }) {
  if (!series.length) return [note("The trace records no allocations.")];
  const bins = series[0].levels.length;
  const ends = [start, start + bins * width].map((time) => formatInstant(time, width * 10));
  const { svg, y } = chartFrame("Memory in use over time", series[0].peak, formatBytes, ends);
  const x = (bin) => CHART.left + (bin / bins) * (CHART.right - CHART.left);
  series.forEach(({ levels }, index) => {
    const d = `M${x(0)} ${y(levels[0])}` + levels.map((bytes, bin) => `V${y(bytes)}H${x(bin + 1)}`).join("");
    svg.append(shape("path", { d, style: { fill: "none", stroke: `var(--${SERIES_TONES[index]})`, strokeWidth: 2 } }));
  });
  svg.addEventListener("pointermove", (event) => {
    const box = svg.getBoundingClientRect();
    const along = (((event.clientX - box.left) / box.width) * CHART.width - CHART.left) / (CHART.right - CHART.left);
    const bin = clamp(Math.floor(along * bins), 0, bins - 1);
    const lines = series.map(({ name, levels }) => `${name}: ${formatBytes(levels[bin])}`);
    showTooltip(event, [formatInstant(start + bin * width, width), ...lines].join("\n"));
  });
  const entry = ({ name, peak }, index) => legendEntry(SERIES_TONES[index], `${name}, peak ${formatBytes(peak)}`);
  const cut = total > series.length ? ` These are the largest ${series.length} of ${total}.` : "";
  return [
    element("p", { class: "legend" }, series.map(entry)),
    svg,
    note(`The most that was allocated in each ${formatDuration(width)}.${cut}`),
  ];
}
