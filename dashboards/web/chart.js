// Findings over time, stacked by level.
import { element } from "./dom.js";
import { count, dateAndTime } from "./format.js";
import { LEVELS } from "./types.js";

/** @typedef {import("./types.js").Finding} Finding */

const COLUMNS = 60;
const STEPS = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 21600, 86400];

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 3600) return `${Math.round(seconds / 3600)} h`;
  return seconds >= 60 ? `${seconds / 60} min` : `${seconds} s`;
}

/** @param {number} seconds */
function label(seconds) {
  return dateAndTime(new Date(seconds * 1000).toISOString());
}

/** @param {Finding[]} findings */
function bin(findings) {
  const times = findings.map((finding) => Date.parse(finding["@timestamp"]) / 1000);
  const first = Math.min(...times);
  const least = (Math.max(...times) - first) / (COLUMNS - 2);
  const step = STEPS.find((each) => each >= least) || Math.ceil(least);
  const start = Math.floor(first / step) * step;
  const columns = Array.from({ length: COLUMNS }, () => LEVELS.map(() => 0));
  findings.forEach(({ egret }, i) => {
    columns[Math.max(0, Math.floor((times[i] - start) / step))][LEVELS.indexOf(egret.level)] += 1;
  });
  return { start, step, columns };
}

/** @param {Finding[]} findings */
export function chart(findings) {
  if (!findings.length) return [];
  const { start, step, columns } = bin(findings);
  const tallest = Math.max(...columns.map((column) => column.reduce((a, b) => a + b)));
  const svg = shape("svg", {
    viewBox: `0 0 ${COLUMNS} ${tallest}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${count(findings.length, "finding")} over time, from ${label(start)} UTC`,
  });
  columns.forEach((column, x) => {
    let y = tallest;
    column.forEach((height, level) => {
      if (!height) return;
      y -= height;
      const bar = svg.appendChild(shape("rect", { class: LEVELS[level], x: x + 0.1, y, width: 0.8, height }));
      bar.appendChild(shape("title", {})).textContent = `${label(start + x * step)}: ${height} ${LEVELS[level]}`;
    });
  });
  const notes = [label(start), `${duration(step)} a bar, ${tallest} at most`, label(start + COLUMNS * step)];
  return [svg, element("p", "axis", ...notes.map((note) => element("span", "", note)))];
}
