// The timeline's lanes and spans, decoded from what timeline_data.cpp writes, and the searches in them.
"use strict";

const LANE_HEIGHT = 22;

// The first index in `items` for which `isPast` holds, given that it holds for all that follow.
function firstIndex(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

function decodeSpans(lane, rows, names) {
  let start = 0;
  let reach = -Infinity;
  return rows.map(([since, duration, name, amount = 0, extra, thread], index) => {
    start += since;
    reach = Math.max(reach, start + duration);
    const merged = amount < 0;
    return {
      lane,
      index,
      start,
      end: start + duration,
      reach, // the latest end so far, which unlike the ends themselves is sorted
      name: names[name],
      count: merged ? -amount : 1,
      busy: merged ? extra : duration,
      amount: merged ? 0 : amount,
      issued: thread === undefined ? null : start - extra,
      thread,
    };
  });
}

class TimelineModel {
  constructor({ names, lanes, ...rest }) {
    Object.assign(this, rest);
    this.names = names.map(([tone, text, full = text]) => ({ tone, text, full }));
    this.headings = [];
    this.height = 0;
    this.lanes = lanes.map(({ rows, ...lane }, index) => {
      const startsProcess = lanes[index - 1]?.process !== lane.process;
      if (startsProcess && lanes[0].process !== lanes.at(-1).process) {
        this.headings.push({ text: lane.group, top: this.takeRow() });
      }
      const continues = !startsProcess && lanes[index - 1].label === lane.label && lane.level > 0;
      Object.assign(lane, { index, continues, top: this.takeRow() });
      lane.spans = decodeSpans(lane, rows, this.names);
      return lane;
    });
  }

  takeRow() {
    this.height += LANE_HEIGHT;
    return this.height - LANE_HEIGHT;
  }

  laneAt(y) {
    return this.lanes.find((lane) => y >= lane.top && y < lane.top + LANE_HEIGHT);
  }

  // The span of a lane that is nearest to `time`, if it is within `tolerance`.
  nearest(lane, time, tolerance = Infinity) {
    const distance = (span) => Math.max(span.start - time, time - span.end, 0);
    const after = firstIndex(lane.spans, (span) => span.start > time);
    const around = firstIndex(lane.spans, (span) => span.reach >= time);
    const candidates = [after - 1, around, after].map((index) => lane.spans[index]).filter(Boolean);
    return candidates.filter((span) => distance(span) <= tolerance).sort((a, b) => distance(a) - distance(b))[0];
  }

  // The call that launched some GPU work, or the work that a call launched, as far as the page holds them.
  linked(span) {
    const { process, callsOf } = span.lane;
    const lanes = this.lanes.filter((lane) => lane.process === process);
    if (span.count > 1) return [];
    if (callsOf !== null) {
      const launchedHere = (work) => work.issued === span.start && work.thread === callsOf;
      return lanes.flatMap((lane) => lane.spans.filter(launchedHere));
    }
    return lanes
      .filter((lane) => lane.callsOf === span.thread)
      .map((lane) => this.nearest(lane, span.issued, 0))
      .filter((call) => call?.count === 1 && call.start === span.issued);
  }

  // The first span after `time` whose name is among `names`, starting over at the end.
  nextNamed(names, time) {
    const firstAfter = (from) =>
      this.lanes
        .map((lane) => lane.spans.find((span) => span.start > from && names.has(span.name)))
        .filter(Boolean)
        .sort((left, right) => left.start - right.start)[0];
    return firstAfter(time) ?? firstAfter(-Infinity);
  }

  hasMergedIn(start, end) {
    return this.lanes.some(({ spans }) => {
      const first = firstIndex(spans, (span) => span.reach > start);
      for (let index = first; spans[index]?.start < end; index++) if (spans[index].count > 1) return true;
      return false;
    });
  }

  title(span) {
    if (span.count > 1) return `${formatCount(span.count)} merged; the longest is ${span.name.text}`;
    return span.name.tone === "step" ? `${span.name.text} ${formatCount(span.amount)}` : span.name.text;
  }

  launchOf(span) {
    if (span.count > 1 || !["kernel", "collective"].includes(span.name.tone)) return {};
    const [sizes, origin, stack] = this.launches[span.amount];
    return { sizes, origin, stack: this.stacks[stack] };
  }

  facts(span) {
    const facts = [`${formatDuration(span.end - span.start)} at ${formatInstant(span.start)}`];
    if (span.count > 1) return [...facts, `they take ${formatDuration(span.busy)} in all`];
    const { tone } = span.name;
    facts.push(this.launchOf(span).sizes);
    if (tone === "copy") facts.push(formatBytes(span.amount));
    if (tone === "stall") facts.push(`then the GPU was idle for ${formatDuration(span.amount)}`);
    if (span.lane.callsOf !== null && span.amount) facts.push(counted(span.amount, "poll"));
    if (span.issued !== null) facts.push(`${formatDuration(span.start - span.issued)} after its launch`);
    return facts.filter(Boolean);
  }
}
