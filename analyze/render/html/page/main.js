// Reads the data and builds the page.
"use strict";

function followTheme(onChange) {
  const root = document.documentElement;
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light theme" : "Dark theme";
    onChange();
  };
  preference.addEventListener("change", () => setDark(preference.matches));
  byId("theme").addEventListener("click", () => setDark(root.dataset.theme !== "dark"));
  setDark(preference.matches);
}

function buildPage(data) {
  const timeline = new Timeline(data.timeline, data.tracks);
  followTheme(() => timeline.redraw());
  addTimelineInput(timeline);
  showVerdict(data);
  showFindings(data.findings, ({ instance, title, process }) =>
    timeline.show(instance, `A typical instance of: ${title}`, process),
  );
  showBudgets(data);
  showLatencies(data.latencies, (...place) => timeline.show(...place));
  const showStep = (stretch, caption) => timeline.show(stretch, caption);
  byId("steps").append(element("div", { class: "card" }, stepChart(data.steps, showStep)));
  byId("memory").append(element("div", { class: "card" }, memoryChart(data.memory)));
  showReports(byId("histograms"), data.histograms);
  showReports(byId("tables"), data.tables);
  byId("footer").textContent = `Written by gpuanalyze ${data.version}. This page loads nothing from the network.`;
}

buildPage(JSON.parse(byId("data").textContent));
