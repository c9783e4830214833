// The table of findings. Its filters live in the URL, so a view can be passed on.
import { chart } from "./chart.js";
import { badge, button, byId, element, fill, redraw } from "./dom.js";
import { count, dateAndTime, number } from "./format.js";
import { showRecord } from "./record.js";
import { LEVELS } from "./types.js";

/** @typedef {import("./types.js").Finding} Finding */

const FILTERS = ["level", "rule", "agent", "q"];

/** @param {string} name */
function control(name) {
  return /** @type {HTMLInputElement} */ (byId("filters").querySelector(`[name=${name}]`));
}

/** @param {string} name */
function filter(name) {
  return new URLSearchParams(location.search).get(name) || "";
}

/** @param {Finding[]} findings */
function matching(findings) {
  const [level, rule, agent, text] = FILTERS.map(filter);
  const least = LEVELS.findIndex((each) => each === level);
  return findings.filter((finding) =>
    LEVELS.indexOf(finding.egret.level) >= least &&
    (!rule || finding.rule.id === rule) &&
    (!agent || finding.source.ip === agent) &&
    (!text || JSON.stringify(finding).toLowerCase().includes(text.toLowerCase())));
}

/** @param {string} name @param {string[]} values */
function offer(name, values) {
  const choices = [...new Set([...values, filter(name)])].filter(Boolean).sort();
  const select = control(name);
  if (select.dataset.choices !== choices.join()) {
    select.dataset.choices = choices.join();
    fill(select, [new Option("All", ""), ...choices.map((choice) => new Option(choice))]);
  }
}

/** @param {Finding} finding */
function row(finding) {
  const { level } = finding.egret;
  const cells = [
    element("time", "", dateAndTime(finding["@timestamp"])),
    badge(level, level),
    element("code", "", finding.rule.id),
    button(finding.message, finding.event.id, () => showRecord(finding), "link"),
  ];
  return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
}

/** @param {number} shown @param {number} found @param {number} held @param {number} total */
function describeCount(shown, found, held, total) {
  if (!held) return "No findings so far.";
  const older = total > held ? ` This page has the latest ${number(held)} of ${number(total)}.` : "";
  return (found ? `Showing ${number(shown)} of ${count(found, "finding")}.` : "No finding matches these filters.") + older;
}

/** @param {Finding[]} findings @param {Record<string, number>} totals by level @param {number} limit */
export function drawFindings(findings, totals, limit) {
  const found = matching(findings);
  const shown = found.slice(0, limit);
  const total = Object.values(totals).reduce((a, b) => a + b, 0);
  offer("rule", findings.map(({ rule }) => rule.id));
  offer("agent", findings.map(({ source }) => source.ip));
  for (const name of FILTERS) {
    if (control(name).value !== filter(name)) control(name).value = filter(name);
  }
  redraw("legend", totals, () => [...LEVELS].reverse().map((level) => badge(level, `${number(totals[level])} ${level}`)));
  redraw("chart", found.map(({ event }) => event.id), () => chart(found));
  redraw("rows", shown.map(({ event }) => event.id), () => shown.map(row));
  byId("row-count").textContent = describeCount(shown.length, found.length, findings.length, total);
  byId("finding-table").hidden = !found.length;
  byId("more-rows").hidden = shown.length === found.length;
}

/** @param {Record<string, string>} changes */
export function setFilters(changes) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url.href);
}

export function takeFiltersFromForm() {
  setFilters(Object.fromEntries(FILTERS.map((name) => [name, control(name).value])));
}

/**
 * Saves what the filters let through, oldest first.
 * @param {Finding[]} findings
 */
export function download(findings) {
  const lines = matching(findings).reverse().map((finding) => `${JSON.stringify(finding)}\n`);
  const link = element("a", "");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  link.download = "egret-findings.jsonl";
  link.click();
  URL.revokeObjectURL(link.href);
}
