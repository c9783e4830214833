// Findings over time, stacked by level.
import { element, withAttributes } from "./dom.js";
import { count, dateAndTime, number } from "./format.js";
import { LEVELS } from "./types.js";

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  return withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 86400) return count(seconds / 86400, "day");
  if (seconds >= 3600) return `${seconds / 3600} h`;
  return seconds >= 60 ? `${seconds / 60} min` : `${seconds} s`;
}

/** @param {import("./types.js").FindingCounts} counts */
export function chart({ levels, start, step_seconds: step, total }) {
  const label = (/** @type {number} */ x) => dateAndTime(new Date(Date.parse(start) + x * step * 1000).toISOString());
  const columns = levels.low.map((_, x) => LEVELS.map((level) => levels[level][x]));
  const tallest = Math.max(...columns.map((column) => column.reduce((a, b) => a + b)));
  // One critical finding must show beside thousands of others.
  const heightOf = (/** @type {number} */ findings) => findings && Math.max(findings / tallest, 0.04);
  const top = Math.max(...columns.map((column) => column.map(heightOf).reduce((a, b) => a + b)));
  const svg = shape("svg", {
    viewBox: `0 0 ${columns.length} ${top}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${count(total, "finding")} over time, from ${label(0)} UTC`,
  });
  columns.forEach((column, x) => {
    let y = top;
    column.forEach((findings, level) => {
      if (!findings) return;
      y -= heightOf(findings);
      const bar = svg.appendChild(shape("rect", { class: LEVELS[level], x: x + 0.1, y, width: 0.8, height: heightOf(findings) }));
      bar.appendChild(shape("title", {})).textContent = `${label(x)}: ${number(findings)} ${LEVELS[level]}`;
    });
  });
  const notes = [label(0), `${duration(step)} a bar, ${number(tallest)} at most`, label(columns.length)];
  const axis = element("p", "axis", ...notes.map((note) => element("span", "", note)));
  return withAttributes(element("div", "", svg, axis), { id: "chart" });
}
