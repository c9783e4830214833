// How the sensor is doing, and what it could not see.
import { byId, element, redraw } from "./dom.js";
import { count, number, percent, size } from "./format.js";

/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./types.js").Delivery} Delivery */
/** @typedef {[title: string, figure: string, note: string, tone?: string]} Tile */
/** @typedef {{packets: number, bytes: number}} Rates */

/** @type {Record<string, string>} */
const STATES = { live: "Live", reading: "Reading", finished: "Capture read" };

/** @param {Status} status @param {Rates | undefined} rates @returns {Tile[]} */
function captureTiles({ state, counters, now }, rates) {
  const { packets, packets_dropped: dropped, flows, flows_with_gaps: gapped, flows_one_sided: oneSided } = counters;
  return [
    rates && state !== "finished"
      ? ["Packets a second", number(rates.packets), `${size(rates.bytes)}/s; ${number(packets)} in all`]
      : ["Packets", number(packets), size(counters.captured_bytes)],
    ["Connections", number(flows), `${number(now.flows)} open, ${count(counters.http_requests, "request")}`],
    ["Dropped", percent(dropped, packets + dropped), count(dropped, "packet"), dropped ? "high" : ""],
    ["With gaps", percent(gapped, flows), `${count(counters.tcp_gaps, "gap")}, ${number(oneSided)} one-sided`, gapped ? "medium" : ""],
  ];
}

/** @param {Status} status @returns {Tile} */
function tlsTile({ tls }) {
  if (!tls.connections) return ["TLS read", "None seen", "No agent has used TLS"];
  const reasons = tls.unread.map((each) => `; ${each.reason}: ${number(each.count)}`).join("");
  const note = `${number(tls.read)} of ${count(tls.connections, "connection")}${reasons}`;
  return ["TLS read", percent(tls.read, tls.connections), note, reasons ? "medium" : "good"];
}

/** @param {string} title @param {Delivery} delivery @returns {Tile[]} */
function tilesOfDelivery(title, { connected, error, warning, delivered, shed, waiting, spool }) {
  const note = error || warning || `${number(delivered)} delivered, ${number(shed)} shed`;
  const tone = warning ? "medium" : "good";
  return [
    [title, connected ? "Connected" : "Failing", note, connected ? tone : "critical"],
    spool
      ? ["Spool", count(spool.findings, "finding"), size(spool.bytes), spool.findings ? "medium" : ""]
      : ["Waiting", count(waiting, "finding"), "In memory: there is no spool", waiting ? "medium" : ""],
  ];
}

/** @param {Status} status @returns {Tile[]} */
function deliveryTiles({ redis, syslog }) {
  if (!redis && !syslog) return [["Redis", "Off", "See --redis"], ["Spool", "Off", "See --spool"]];
  return [...(redis ? tilesOfDelivery("Redis", redis) : []), ...(syslog ? tilesOfDelivery("Syslog", syslog) : [])];
}

/** @param {Tile} tile */
function drawTile([title, figure, note, tone]) {
  return element("div", `card tile ${tone || ""}`,
    element("dt", "", title), element("dd", "figure", figure), element("dd", "muted", note));
}

/** @param {Status["losses"]} losses */
function lossTable(losses) {
  const head = element("tr", "", element("th", "", "Not seen, or cut at a limit"), element("th", "", "Count"));
  const rows = losses.map((loss) => element("tr", "", element("td", "", loss.meaning), element("td", "", number(loss.count))));
  return element("div", "card", element("table", "", head, ...rows));
}

/** @param {string} text @param {string} tone @param {string[][]} notices each a tone and a text */
function drawState(text, tone, notices) {
  byId("state").className = `badge ${tone}`;
  redraw("state", text, () => [text]);
  redraw("notices", notices, () => notices.map(([kind, words]) => element("p", `notice ${kind}`, words)));
}

/** @param {Status} status @param {Rates | undefined} rates */
export function drawHealth(status, rates) {
  const tiles = [...captureTiles(status, rates), tlsTile(status), ...deliveryTiles(status)];
  document.body.classList.remove("disconnected");
  byId("source").textContent = `${status.name} · ${status.sources.join(", ")}`;
  drawState(status.healthy ? STATES[status.state] : "Unhealthy", status.healthy ? "good" : "critical", [
    ...status.problems.map((problem) => ["critical", problem]),
    ...status.warnings.map((warning) => ["medium", warning]),
  ]);
  redraw("tiles", tiles, () => tiles.map(drawTile));
  redraw("losses", status.losses, () => [status.losses.length > 0 && lossTable(status.losses)]);
}

/** @param {Date | undefined} lastAnswer */
export function drawDisconnected(lastAnswer) {
  const age = lastAnswer ? ` What is shown is from ${lastAnswer.toISOString().slice(11, 19)} UTC.` : "";
  document.body.classList.add("disconnected");
  drawState("Disconnected", "critical", [["critical", `egret does not answer. This page keeps trying.${age}`]]);
}
