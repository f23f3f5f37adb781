// The first screen: the run, the verdict, the findings and the two budgets.
"use strict";

function showVerdict(data) {
  document.title = `${data.title} · gpuanalyze`;
  byId("title").textContent = data.title;
  byId("facts").textContent = data.facts.join(" · ");
  byId("warnings").append(...data.warnings.map((text) => element("p", { class: "warning" }, text)));
  byId("verdict-kind").textContent = data.verdict.replaceAll("_", " ").replace("gpu", "GPU");
  byId("sentence").textContent = data.sentence;
  byId("verdict").append(...data.outlook.filter(Boolean).map((text) => element("p", {}, text)));
}

function findingCard(finding, number, follow) {
  const entry = (term, ...content) => (content[0] ? [element("dt", {}, term), element("dd", {}, content)] : []);
  const onclick = () => {
    for (const other of byId("findings").children) other.classList.toggle("chosen", other === card);
    follow(finding);
  };
  const card = element(
    "li",
    { class: "card finding" },
    element(
      "header",
      {},
      element("span", { class: "rank" }, `${number}`),
      element("h3", {}, finding.title),
      element("code", { class: "note" }, finding.cause),
      finding.gain !== "" && element("span", { class: "saving" }, finding.gain),
      finding.instance && element("button", { type: "button", onclick }, "Show on the timeline"),
    ),
    element(
      "dl",
      {},
      entry("where", finding.where),
      entry("line", finding.source && element("code", {}, finding.source)),
      entry("inside", finding.inside),
      entry("each", finding.evidence),
      entry("try", finding.advice),
      entry("gain", finding.saving),
      entry("assumes", finding.assumption),
    ),
  );
  return card;
}

function showFindings(findings, follow) {
  const cards = findings.map((finding, index) => findingCard(finding, index + 1, follow));
  byId("findings").append(...(cards.length ? cards : [element("li", { class: "note" }, "No findings.")]));
}

function budgetBar(title, allParts, wall) {
  const parts = allParts.filter(([, , time]) => time > 0);
  const describe = ([name, , time]) => `${name} ${formatDuration(time)} (${formatShare(time / wall)})`;
  const segment = (part) =>
    element("div", { title: describe(part), style: { flex: `${part[2]} 0 0`, background: `var(--${part[1]})` } });
  return element(
    "div",
    { class: "budget" },
    element("strong", {}, title),
    element("div", { class: "stack", "aria-hidden": true }, parts.map(segment)),
    element("p", { class: "legend" }, parts.map((part) => legendEntry(part[1], describe(part)))),
  );
}

function showBudgets(data) {
  const tab = (title, budgets) => ({ title: `${title}, ${formatDuration(budgets.wall)}`, budgets });
  const tabs = [tab("Whole trace", data.budgets)];
  const hasSteadyPart = data.steady.wall > 0 && data.steady.wall !== data.budgets.wall;
  if (hasSteadyPart) tabs.unshift(tab("Without start-up and shut-down", data.steady));
  const withTone = ([name, time], index) => [name, SERIES_TONES[index % SERIES_TONES.length], time];
  const cost = data.tracerCost > 0.02 * data.steady.wall;
  addTabs(byId("budgets"), tabs, ({ budgets }) => [
    budgetBar("GPU", budgets.gpu, budgets.wall),
    budgetBar("Host", budgets.host, budgets.wall),
    ...(budgets.why.length ? [budgetBar("Why", budgets.why.map(withTone), budgets.wall)] : []),
    ...(cost ? [note(`Tracing added about ${formatDuration(data.tracerCost)}.`)] : []),
  ]);
}
