// The timeline's keys, pointer and buttons.
"use strict";

const ZOOM_STEP = 1.5;
const PAN_STEP = 0.15;

function moveAlongLane(timeline, step) {
  const { selected } = timeline;
  if (selected) timeline.visit(selected.lane.spans[selected.index + step]);
  else timeline.pan(step * PAN_STEP);
}

// Passes over lanes with nothing in view.
function moveAcrossLanes(timeline, step) {
  const { model, selected } = timeline;
  const time = timeline.focusTime();
  for (let index = selected ? selected.lane.index + step : 0; model.lanes[index]; index += selected ? step : 1) {
    const span = model.nearest(model.lanes[index], time);
    if (span && span.end >= timeline.view[0] && span.start <= timeline.view[1]) return timeline.visit(span);
  }
}

function addKeys(timeline) {
  const zoomIn = () => timeline.zoom(1 / ZOOM_STEP);
  const zoomOut = () => timeline.zoom(ZOOM_STEP);
  const showWhole = () => timeline.fit(timeline.model.whole, 0);
  const actions = new Map([
    ...["w", "+", "="].map((key) => [key, zoomIn]),
    ...["s", "-"].map((key) => [key, zoomOut]),
    ["a", () => timeline.pan(-PAN_STEP)],
    ["d", () => timeline.pan(PAN_STEP)],
    ["0", showWhole],
    ["arrowleft", () => moveAlongLane(timeline, -1)],
    ["arrowright", () => moveAlongLane(timeline, 1)],
    ["arrowup", () => moveAcrossLanes(timeline, -1)],
    ["arrowdown", () => moveAcrossLanes(timeline, 1)],
    ["enter", () => timeline.selected && timeline.fit([timeline.selected.start, timeline.selected.end])],
    ["l", () => timeline.followLink()],
    ["escape", () => Object.assign(timeline, { mark: null }).select(null)],
  ]);
  timeline.box.addEventListener("keydown", (event) => {
    const action = actions.get(event.key.toLowerCase());
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  byId("zoom-in").addEventListener("click", zoomIn);
  byId("zoom-out").addEventListener("click", zoomOut);
  byId("zoom-whole").addEventListener("click", showWhole);
  byId("zoom-typical").addEventListener("click", () => timeline.fit(timeline.model.typical, 0.02));
  byId("search").addEventListener("input", (event) => timeline.search(event.target.value));
  byId("search").addEventListener("keydown", (event) => event.key === "Enter" && timeline.findNext());
}

function spanUnder(timeline, { offsetX, offsetY }) {
  const lane = offsetX >= timeline.gutter && timeline.model.laneAt(offsetY);
  const tolerance = timeline.timeAt(3) - timeline.timeAt(0);
  return (lane && timeline.model.nearest(lane, timeline.timeAt(offsetX), tolerance)) || null;
}

function hover(timeline, event) {
  const span = spanUnder(timeline, event);
  event.target.style.cursor = span ? "pointer" : "";
  if (span) showTooltip(event, [timeline.model.title(span), ...timeline.model.facts(span)].join("\n"));
  else hideTooltip();
}

function addDragging(timeline) {
  const canvas = byId("lanes");
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.offsetX, time: timeline.timeAt(event.offsetX), zooms: event.shiftKey, moved: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return hover(timeline, event);
    drag.moved ||= Math.abs(event.offsetX - drag.x) > 3;
    if (!drag.moved) return;
    hideTooltip();
    const time = timeline.timeAt(event.offsetX);
    if (!drag.zooms) return timeline.pan((drag.time - time) / timeline.span);
    timeline.mark = [Math.min(drag.time, time), Math.max(drag.time, time)];
    timeline.redraw();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) timeline.select(spanUnder(timeline, event));
    if (drag?.moved && drag.zooms) {
      timeline.fit(timeline.mark, 0);
      timeline.mark = null;
    }
  });
  canvas.addEventListener("lostpointercapture", () => (drag = null));
  canvas.addEventListener("pointerleave", hideTooltip);
  canvas.addEventListener("dblclick", (event) => {
    const span = spanUnder(timeline, event);
    if (span) timeline.fit([span.start, span.end]);
  });
}

// A plain wheel is left to scroll the page. A pinch arrives as a wheel with Ctrl.
function addWheel(timeline) {
  const onWheel = (event) => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.ctrlKey || event.metaKey) {
      const anchor = timeline.timeAt(Math.max(event.offsetX, timeline.gutter));
      timeline.zoom(Math.exp(clamp(event.deltaY * scale, -40, 40) / 100), anchor);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      timeline.pan((event.deltaX * scale) / timeline.width);
    } else {
      return;
    }
    event.preventDefault();
  };
  for (const id of ["lanes", "ruler"]) byId(id).addEventListener("wheel", onWheel, { passive: false });
  timeline.box.addEventListener("scroll", () => timeline.redraw());
}

function addOverviewDragging(timeline) {
  const canvas = byId("overview");
  const moveTo = (event) => {
    const [start, end] = timeline.model.whole;
    const along = (event.offsetX - timeline.gutter) / (timeline.width - timeline.gutter);
    timeline.setView(start + along * (end - start), timeline.span);
  };
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    moveTo(event);
  });
  canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && moveTo(event));
}

function addTimelineInput(timeline) {
  addKeys(timeline);
  addDragging(timeline);
  addWheel(timeline);
  addOverviewDragging(timeline);
}
