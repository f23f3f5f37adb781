// The sentences and tables of a report. A cell is [text], [text, number to sort by] or [text, name in full].
"use strict";

const nameOrder = new Intl.Collator("en", { numeric: true });

function compareCells([leftText, left], [rightText, right]) {
  const isNumber = (value) => typeof value === "number";
  if (isNumber(left) && isNumber(right)) return left - right;
  return isNumber(left) - isNumber(right) || nameOrder.compare(leftText, rightText);
}

function tableCell([text, extra], kind) {
  if (kind === "bar") {
    const width = extra > 0 ? `max(1px, ${extra * 100}%)` : "0";
    return element("td", { class: kind }, element("div", { style: { width } }));
  }
  const title = typeof extra === "string" ? extra : kind === "text" ? text : undefined;
  return element("td", { class: kind, title }, text);
}

class SortableTable {
  constructor(table) {
    this.table = table;
    this.rows = [...table.rows];
    this.firstRows = clamp(table.shown, 15, 60);
    this.showsAll = false;
    this.headers = table.columns.map((column, index) => this.header(column, index));
    this.body = element("tbody");
    this.count = element("span", { class: "note" });
    this.filter = element("input", {
      type: "search",
      placeholder: "Filter rows",
      "aria-label": "Filter rows",
      oninput: () => this.fill(),
    });
    this.more = element("button", { type: "button", onclick: () => this.toggleAll() });
    this.fill();
  }

  nodes() {
    const head = element("thead", {}, element("tr", {}, this.headers));
    const isCut = this.table.total > Math.min(this.firstRows, this.rows.length);
    return [
      this.table.sentence && element("p", {}, this.table.sentence),
      element("div", { class: "table-box" }, element("table", {}, head, this.body)),
      isCut && element("div", { class: "table-tools" }, this.filter, this.more, this.count),
    ].filter(Boolean);
  }

  header([title, kind], index) {
    const button = kind !== "bar" && element("button", { type: "button", onclick: () => this.sort(index) }, title);
    return element("th", { class: kind, scope: "col" }, button);
  }

  sort(column) {
    const current = this.headers[column].getAttribute("aria-sort");
    const ascending = current ? current === "descending" : this.table.columns[column][1] === "text";
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[column].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.rows.sort((left, right) => (ascending ? 1 : -1) * compareCells(left[column], right[column]));
    this.fill();
  }

  toggleAll() {
    this.showsAll = !this.showsAll;
    this.fill();
  }

  fill() {
    const wanted = this.filter.value.toLowerCase();
    const holds = (part) => typeof part === "string" && part.toLowerCase().includes(wanted);
    const matching = this.rows.filter((row) => row.flat().some(holds));
    const shown = this.showsAll ? matching : matching.slice(0, this.firstRows);
    const cells = (row) => row.map((cell, index) => tableCell(cell, this.table.columns[index][1]));
    this.body.replaceChildren(...shown.map((row) => element("tr", {}, cells(row))));
    this.more.hidden = matching.length <= this.firstRows;
    this.more.textContent = this.showsAll ? "Show fewer" : "Show all";
    const cut = `; this page holds the first ${formatCount(this.rows.length)}, and --format csv gives all`;
    this.count.textContent =
      `${formatCount(shown.length)} of ${counted(this.table.total, "row")}` +
      (this.table.total > this.rows.length ? cut : "");
  }
}

function showReports(section, reports) {
  const nodes = (block) => (typeof block === "string" ? element("p", {}, block) : new SortableTable(block).nodes());
  addTabs(section, reports, ({ blocks }) => (blocks.length ? blocks.flatMap(nodes) : [note("Nothing to show.")]));
}
