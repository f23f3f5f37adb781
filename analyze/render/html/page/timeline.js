// What the timeline shows: the stretch in view, the chosen span, and the words under it.
"use strict";

const NARROWEST_VIEW = 200; // nanoseconds
const TONE_NAMES = {
  range: "range",
  sample: "host sample",
  state: "host held up",
  launch: "launching",
  wait: "waiting",
  call: "other call",
  stall: "stall",
  kernel: "kernel",
  copy: "copy or memset",
  collective: "collective",
  gap: "GPU idle",
  hole: "not recorded",
};

class Timeline {
  constructor(data, tracks) {
    this.tracks = tracks;
    this.model = new TimelineModel(data);
    this.box = byId("lanes-box");
    this.view = this.model.whole;
    this.mark = null; // a stretch to highlight
    this.found = null; // the names that a search matches
    this.select(null);
    this.describe();
    this.measure();
    this.fit(this.model.typical ?? this.model.whole, 0.02);
    new ResizeObserver(() => this.measure()).observe(this.box);
  }

  measure() {
    this.width = this.box.clientWidth;
    this.gutter = Math.min(170, Math.round(this.width / 3));
    this.redraw();
  }

  get span() {
    return this.view[1] - this.view[0];
  }

  xOf(time) {
    return this.gutter + ((time - this.view[0]) / this.span) * (this.width - this.gutter);
  }

  timeAt(x) {
    return this.view[0] + ((x - this.gutter) / (this.width - this.gutter)) * this.span;
  }

  // Shows `length` of time with `anchor` at the share `along` of the way across.
  setView(anchor, length, along = 0.5) {
    const [first, last] = this.model.whole;
    const span = Math.max(Math.min(length, last - first), NARROWEST_VIEW);
    const start = Math.max(Math.min(anchor - span * along, last - span), first);
    this.view = [start, start + span];
    const merged = this.model.merged && this.model.hasMergedIn(...this.view) ? "\npartly merged" : "";
    byId("view").value = `${formatDuration(span)} from ${formatInstant(start)}${merged}`;
    this.redraw();
  }

  fit([start, end], margin = 0.25) {
    this.setView((start + end) / 2, (end - start) * (1 + 2 * margin));
  }

  zoom(factor, anchor = this.focusTime()) {
    this.setView(anchor, this.span * factor, (anchor - this.view[0]) / this.span);
  }

  pan(share) {
    this.setView(this.view[0] + this.span * share, this.span, 0);
  }

  // The middle of what is in view of the chosen span, or else of the view.
  focusTime() {
    const [start, end] = this.view;
    const { selected } = this;
    if (!selected || selected.end < start || selected.start > end) return (start + end) / 2;
    return (Math.max(selected.start, start) + Math.min(selected.end, end)) / 2;
  }

  // Brings the timeline on screen with a stretch highlighted.
  show(stretch, caption, process) {
    this.select(null);
    this.mark = stretch;
    this.fit(stretch, 0.6);
    byId("selection").replaceChildren(
      element("strong", {}, caption),
      element("div", {}, `Highlighted: ${formatDuration(stretch[1] - stretch[0])} at ${formatInstant(stretch[0])}`),
    );
    const lane = this.model.lanes.find((each) => each.process === process);
    if (lane) this.box.scrollTop = lane.top - LANE_HEIGHT;
    byId("timeline").scrollIntoView();
    this.box.focus({ preventScroll: true });
  }

  select(span) {
    this.selected = span;
    this.links = span ? this.model.linked(span) : [];
    const hint = this.model.lanes.length ? "Choose an event to see its details." : "The trace has no events.";
    byId("selection").replaceChildren(...(span ? this.details(span) : [element("span", { class: "note" }, hint)]));
    this.redraw();
  }

  // Chooses a span and moves it into sight.
  visit(span) {
    if (!span) return;
    this.select(span);
    if (span.end < this.view[0] || span.start > this.view[1]) this.setView(span.start, this.span);
    const { top } = span.lane;
    this.box.scrollTop = clamp(this.box.scrollTop, top + LANE_HEIGHT - this.box.clientHeight, top);
  }

  followLink() {
    this.visit(this.links[0]);
    this.box.focus({ preventScroll: true });
  }

  details(span) {
    const { text, full } = span.name;
    const [link] = this.links;
    const others = this.links.length > 1 ? ` and ${formatCount(this.links.length - 1)} more` : "";
    const relation = span.issued === null ? "Launches" : "Launched by";
    const onclick = () => this.followLink();
    const { origin, stack } = this.model.launchOf(span);
    return [
      element("strong", {}, this.model.title(span)),
      link && element("button", { type: "button", onclick }, `${relation} ${link.name.text}${others}`),
      element("div", {}, [span.lane.label, ...this.model.facts(span)].join(" · ")),
      origin && element("div", {}, origin),
      stack && element("code", {}, stack),
      full !== text && element("code", {}, full),
    ].filter(Boolean);
  }

  search(text) {
    const wanted = text.toLowerCase();
    const matches = (name) => `${name.text}\n${name.full}`.toLowerCase().includes(wanted);
    this.found = wanted ? new Set(this.model.names.filter(matches)) : null;
    this.redraw();
  }

  findNext() {
    if (!this.found) return;
    const span = this.model.nextNamed(this.found, this.selected?.start ?? this.view[0]);
    if (span) this.visit(span);
    else byId("selection").textContent = "No event on this page has such a name.";
  }

  describe() {
    const { names, spans, merged, detail, lanesLeftOut, spansLeftOut, shortestGap, typical } = this.model;
    const used = Object.entries(TONE_NAMES).filter(([tone]) => names.some((name) => name.tone === tone));
    const label = (tone, text) => (tone === "gap" ? `${text} for ${formatDuration(shortestGap)} or more` : text);
    byId("timeline-legend").append(...used.map(([tone, text]) => legendEntry(tone, label(tone, text))));
    byId("zoom-typical").hidden = !typical;
    const stretch = ([start, end]) => `${formatInstant(start)} to ${formatInstant(end)}`;
    const sentences = [
      merged &&
        `To keep this page small, ${formatCount(merged)} of ${counted(spans, "event")} are merged with their ` +
          "neighbours, and drawn with a dashed edge.",
      merged && detail.length && `Every event is kept from ${detail.map(stretch).join(", ")}, as the overview underlines.`,
      merged && "For detail elsewhere, write a report with --start and --end, or with --range.",
      lanesLeftOut &&
        `Left out: ${counted(lanesLeftOut, "lane")} with ${counted(spansLeftOut, "event")}; --pid or --device narrows the report.`,
    ];
    byId("thinning").textContent = sentences.filter(Boolean).join(" ");
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      new TimelinePainter(this).paint();
    });
  }
}
