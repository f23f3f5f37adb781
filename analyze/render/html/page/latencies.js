// Each request or step as a dot, by when it began and how long it took, and the slowest with their roots.
"use strict";

const SLOWEST_LISTED = 6;

function latencyPoints({ points, noun }) {
  const toPoint = ([start, end, process, name, root, evidence, where]) => {
    const title = `${name || noun}: ${formatDuration(end - start)}`;
    const cause = root ? `${root}${where ? `, at ${where}` : ""} (${evidence})` : "";
    return { start, end, process, title, cause, caption: cause ? `${title}, ${cause}` : title };
  };
  return points.map(toPoint).sort((left, right) => left.start - right.start);
}

function latencyChart(points, open) {
  const [first, last] = [points[0].start, points.at(-1).start];
  const span = Math.max(last - first, 1);
  const ends = [first, last].map((time) => formatInstant(time, span / 100));
  const largest = Math.max(...points.map(({ start, end }) => end - start));
  const { svg, y } = chartFrame("Latencies over time", largest, formatDuration, ends);
  const dots = points.map((point) =>
    shape("circle", {
      class: point.cause ? "dot slow" : "dot",
      cx: CHART.left + 4 + ((point.start - first) / span) * (CHART.right - CHART.left - 8),
      cy: y(point.end - point.start),
      r: point.cause ? 3 : 2,
      onpointermove: (event) => showTooltip(event, point.caption),
      onclick: () => open(point),
    }),
  );
  svg.append(...dots);
  const status = element("p", { class: "note", "aria-live": "polite" }, "Choose a dot to see it on the timeline.");
  addBarKeys(svg, dots, points, status, open, (point) => point.caption);
  return [svg, status];
}

function showLatencies(latencies, showOnTimeline) {
  if (!latencies) {
    for (const part of [byId("latencies"), document.querySelector('a[href="#latencies"]')]) part.remove();
    return;
  }
  const points = latencyPoints(latencies);
  const open = ({ start, end, caption, process }) => showOnTimeline([start, end], caption, process);
  const slowest = points
    .filter((point) => point.cause)
    .sort((left, right) => right.end - right.start - (left.end - left.start))
    .slice(0, SLOWEST_LISTED);
  const entry = (point) =>
    element("li", {}, element("button", { type: "button", onclick: () => open(point) }, point.title), ` ${point.cause}`);
  const thinned = latencies.thinned ? " Of those that lie close together, only the slowest is drawn." : "";
  byId("latencies").append(
    element(
      "div",
      { class: "card latencies" },
      element("div", {}, element("p", {}, latencies.sentence + thinned), latencyChart(points, open)),
      slowest.length > 0 && element("ul", {}, slowest.map(entry)),
    ),
  );
}
