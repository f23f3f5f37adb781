// Draws the timeline's canvases: the overview, the ruler, the lanes and the hardware's tracks.
"use strict";

const OVERVIEW_HEIGHT = 38;
const RULER_HEIGHT = 22;
const TRACK_HEIGHT = 26;
const MOST_LINKS_DRAWN = 200;

class TimelinePainter {
  // `timeline` has the model, the view, the selection, the mark and the names that a search found.
  constructor(timeline) {
    Object.assign(this, { timeline, model: timeline.model, gutter: timeline.gutter, width: timeline.width });
    this.styles = getComputedStyle(document.body);
    this.colours = new Map();
    this.ratio = devicePixelRatio;
  }

  paint() {
    this.paintOverview(this.clear("overview", OVERVIEW_HEIGHT));
    this.paintRuler(this.clear("ruler", RULER_HEIGHT));
    this.paintLanes(this.clear("lanes", this.model.height));
    const { tracks } = this.timeline;
    const context = this.clear("tracks", tracks.length * TRACK_HEIGHT);
    tracks.forEach((track, index) => this.paintTrack(context, track, index * TRACK_HEIGHT));
  }

  // A share is drawn against its peak, and anything else against its own highest level.
  paintTrack(context, { name, unit, starts, levels, end }, top) {
    const highest = levels.reduce((most, level) => Math.max(most, level), unit === "%" ? 100 : 1);
    let [area, width] = [0, 0];
    levels.forEach((level, index) => {
      const left = this.x(starts[index]);
      const wide = this.x(starts[index + 1] ?? end) - left;
      const height = (level / highest) * (TRACK_HEIGHT - 4);
      if (wide > 0) this.box(context, "kernel", 0.45, left, top + TRACK_HEIGHT - height, wide, height);
      [area, width] = [area + level * wide, width + wide];
    });
    const middle = top + TRACK_HEIGHT / 2;
    this.box(context, "line", 1, 0, top, this.width, 1);
    this.text(context, "faint", name, 10, middle, this.gutter - 16);
    if (width > 0) this.text(context, "text", `mean ${Math.round(area / width)} ${unit}`, this.gutter + 6, middle, 150);
  }

  colour(name) {
    if (!this.colours.has(name)) this.colours.set(name, this.styles.getPropertyValue(`--${name}`));
    return this.colours.get(name);
  }

  clear(id, height) {
    const canvas = byId(id);
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${height}px` });
    const [wide, high] = [this.width, height].map((size) => Math.round(size * this.ratio));
    if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
    const context = canvas.getContext("2d");
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, this.width, height);
    return Object.assign(context, { font: `12px ${this.styles.fontFamily}`, textBaseline: "middle", globalAlpha: 1 });
  }

  // Where a time is, held inside the area of the spans.
  x(time) {
    return clamp(this.timeline.xOf(time), this.gutter, this.width);
  }

  box(context, colour, alpha, x, y, width, height) {
    Object.assign(context, { fillStyle: this.colour(colour), globalAlpha: alpha });
    context.fillRect(x, y, width, height);
    context.globalAlpha = 1;
  }

  text(context, colour, text, x, y, room) {
    let shown = text.slice(0, Math.ceil(room / 3));
    const measured = context.measureText(shown).width;
    if (measured > room) shown = `${shown.slice(0, Math.max(Math.floor((shown.length * room) / measured) - 2, 1))}…`;
    context.fillStyle = this.colour(colour);
    context.fillText(shown, x, y, room);
  }

  paintOverview(context) {
    const { whole, busy, detail } = this.model;
    const area = this.width - this.gutter;
    const band = ([start, end], colour, alpha, top, height) => {
      const [left, right] = [start, end].map((time) => ((time - whole[0]) / (whole[1] - whole[0] || 1)) * area);
      this.box(context, colour, alpha, this.gutter + Math.min(left, area - 3), top, Math.max(right - left, 3), height);
    };
    this.text(context, "faint", "GPU busy, whole trace", 10, OVERVIEW_HEIGHT / 2, this.gutter - 16);
    for (let x = 0; x < area; x++) {
      const thousandths = busy[Math.floor((x / area) * busy.length)];
      const height = thousandths && Math.max((thousandths / 1000) * (OVERVIEW_HEIGHT - 10), 1);
      this.box(context, "kernel", 1, this.gutter + x, OVERVIEW_HEIGHT - 5 - height, 1, height);
    }
    if (this.model.merged) for (const part of detail) band(part, "text", 1, OVERVIEW_HEIGHT - 4, 3);
    band(this.timeline.view, "accent", 0.25, 0, OVERVIEW_HEIGHT);
    band(this.timeline.view, "accent", 1, 0, 2);
    this.box(context, "line", 1, 0, OVERVIEW_HEIGHT - 1, this.width, 1);
  }

  ticks() {
    const [start, end] = this.timeline.view;
    const step = roundStep(((end - start) * 100) / (this.width - this.gutter));
    const first = Math.ceil(start / step);
    const count = Math.max(Math.floor(end / step) - first + 1, 0);
    return { step, times: Array.from({ length: count }, (_, index) => (first + index) * step) };
  }

  paintRuler(context) {
    const { step, times } = this.ticks();
    this.text(context, "faint", `${formatDuration(step)} a division`, 10, RULER_HEIGHT / 2, this.gutter - 16);
    for (const time of times) {
      const x = Math.round(this.x(time));
      this.box(context, "line", 1, x, 4, 1, RULER_HEIGHT);
      context.fillStyle = this.colour("faint");
      context.fillText(formatInstant(time, step), x + 4, RULER_HEIGHT / 2);
    }
    this.box(context, "line", 1, 0, RULER_HEIGHT - 1, this.width, 1);
  }

  paintLanes(context) {
    const { scrollTop, clientHeight } = byId("lanes-box");
    const isInSight = ({ top }) => top + LANE_HEIGHT >= scrollTop && top <= scrollTop + clientHeight;
    for (const time of this.ticks().times) this.box(context, "line", 0.6, Math.round(this.x(time)), 0, 1, this.model.height);
    for (const { text, top } of this.model.headings) {
      this.box(context, "stripe", 1, 0, top, this.width, LANE_HEIGHT);
      this.text(context, "text", text, 10, top + LANE_HEIGHT / 2, this.width - 20);
    }
    for (const lane of this.model.lanes.filter(isInSight)) {
      if (!lane.continues) {
        this.box(context, "line", 0.6, 0, lane.top - 1, this.width, 1);
        this.text(context, "faint", lane.label, 10, lane.top + LANE_HEIGHT / 2, this.gutter - 16);
      }
      this.paintSpans(context, lane);
    }
    this.paintMark(context);
    this.paintSelection(context);
  }

  // Spans narrower than a pixel add up, so that the strength of a column shows how full it is.
  paintSpans(context, { spans, top }) {
    const { view, found } = this.timeline;
    const pixel = { x: -1, cover: 0, widest: -1, tone: "", strength: 0 };
    const flush = () => {
      const alpha = (0.4 + 0.6 * Math.min(pixel.cover, 1)) * pixel.strength;
      if (pixel.x >= 0) this.box(context, pixel.tone, alpha, pixel.x, top + 2, 1, LANE_HEIGHT - 5);
    };
    for (let index = firstIndex(spans, (span) => span.reach >= view[0]); spans[index]?.start <= view[1]; index++) {
      const span = spans[index];
      if (span.end < view[0]) continue;
      const left = this.x(span.start);
      const width = this.x(span.end) - left;
      const fullness = span.count > 1 ? Math.min(span.busy / (span.end - span.start || 1), 1) : 1;
      const strength = !found || found.has(span.name) ? 1 : 0.15;
      if (width >= 1.5) {
        this.paintSpan(context, span, left, width, (0.4 + 0.6 * fullness) * strength);
        continue;
      }
      if (Math.floor(left) !== pixel.x) {
        flush();
        Object.assign(pixel, { x: Math.floor(left), cover: 0, widest: -1, strength: 0 });
      }
      pixel.cover += width * fullness;
      pixel.strength = Math.max(pixel.strength, strength);
      if (width > pixel.widest) Object.assign(pixel, { widest: width, tone: span.name.tone });
    }
    flush();
  }

  paintSpan(context, span, left, width, alpha) {
    const { top } = span.lane;
    this.box(context, span.name.tone, alpha, left, top + 2, width > 4 ? width - 1 : width, LANE_HEIGHT - 5);
    if (span.count > 1 && width > 4) {
      for (let x = left; x < left + width - 3; x += 6) this.box(context, "text", 0.7, x, top + LANE_HEIGHT - 5, 3, 2);
    }
    const ink = alpha > 0.6 ? "on-tone" : "text";
    if (width > 30) this.text(context, ink, this.model.title(span), left + 4, top + LANE_HEIGHT / 2, width - 8);
  }

  paintMark(context) {
    const { mark } = this.timeline;
    if (!mark) return;
    const [left, right] = [this.x(mark[0]), this.x(mark[1])];
    this.box(context, "accent", 0.1, left, 0, right - left, this.model.height);
    for (const x of [left, right]) {
      if (x > this.gutter && x < this.width) this.box(context, "accent", 1, x - 0.75, 0, 1.5, this.model.height);
    }
  }

  paintSelection(context) {
    const { selected, links } = this.timeline;
    if (!selected) return;
    const point = (span) => [clamp(this.timeline.xOf(span.start), -1e6, 1e6), span.lane.top + LANE_HEIGHT / 2];
    context.save();
    context.beginPath();
    context.rect(this.gutter, 0, this.width, this.model.height);
    context.clip();
    Object.assign(context, { strokeStyle: this.colour("text"), lineWidth: 1.5 });
    for (const span of [selected, ...links.slice(0, MOST_LINKS_DRAWN)]) {
      const [left, right] = [span.start, span.end].map((time) => clamp(this.timeline.xOf(time), 0, this.width + 9));
      context.strokeRect(left, span.lane.top + 1.5, Math.max(right - left, 1), LANE_HEIGHT - 4);
      context.beginPath();
      context.moveTo(...point(selected));
      context.lineTo(...point(span));
      context.stroke();
    }
    context.restore();
  }
}
