// Numbers as the terminal shows them.
"use strict";

function formatScaled(value, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  const size = Math.abs(value);
  return `${value.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

const formatDuration = (nanoseconds) => formatScaled(nanoseconds, ["ns", "µs", "ms", "s"]);
const formatBytes = (bytes) => formatScaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
const formatCount = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

// A time on the trace's clock, with the digits needed to tell apart times that are `resolution` apart.
function formatInstant(nanoseconds, resolution = 1000) {
  const decimals = clamp(9 - Math.floor(Math.log10(resolution)), 0, 9);
  return `${(nanoseconds / 1e9).toFixed(decimals)} s`;
}

function formatShare(share) {
  const percent = share * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  const nearAnEnd = (percent > 0 && percent < 0.95) || (percent > 99 && percent < 99.95);
  return `${percent.toFixed(nearAnEnd ? 1 : 0)}%`;
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// The least of 1, 2, 5, 10, 20, 50 and so on that is at least `value`.
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= value);
}
