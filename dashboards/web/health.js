// How the sensor is doing, and what it could not see.
import { byId, element, heading, notice, redraw, table, withAttributes } from "./dom.js";
import { count, dateAndTime, number, percent, size } from "./format.js";

/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./types.js").Delivery} Delivery */
/** @typedef {[title: string, figure: string, note: string, tone?: string]} Tile */
/** @typedef {{packets: number, bytes: number}} Rates */

/** @type {Record<string, string>} */
const STATES = { live: "Live", reading: "Reading", finished: "Capture read", console: "Console" };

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

/** @param {import("./types.js").Tls} tls @returns {Tile} */
export function tlsTile(tls) {
  if (!tls.connections) return ["TLS read", "None seen", "No TLS connection so far"];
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

/** @param {Status} status @returns {Tile} */
function stateTile({ store }) {
  if (store.on_disk) return ["State", "On disk", `${count(store.waiting, "finding")} waiting`, "good"];
  return store.failures
    ? ["State", "Failing", "New findings are held in memory", "critical"]
    : ["State", "In memory", "A restart forgets all; see --state"];
}

/** @param {Tile[]} all */
export function tiles(all) {
  return element("dl", "tiles", ...all.map(([title, figure, note, tone]) => element("div", `card tile ${tone || ""}`,
    element("dt", "", title), element("dd", "figure", figure), element("dd", "muted", note))));
}

/** @type {{status: Status, at: number} | undefined} */
let earlier;

/** @param {Status} status @returns {Rates | undefined} */
function ratesSinceEarlier(status) {
  const before = earlier;
  earlier = { status, at: Date.now() };
  if (!before || status.uptime_seconds <= before.status.uptime_seconds) return undefined;
  const rate = (/** @type {string} */ name) =>
    (1000 * (status.counters[name] - before.status.counters[name])) / (Date.now() - before.at);
  return { packets: rate("packets"), bytes: rate("captured_bytes") };
}

/** @param {Status} status @returns {Tile[]} */
function webhookTiles({ webhook }) {
  if (!webhook) return [];
  const note = webhook.error || webhook.warning || `${count(webhook.delivered, "notice")} posted, ${number(webhook.waiting)} waiting`;
  return [["Webhook", webhook.connected ? "On" : "Failing", note, webhook.connected ? "good" : "critical"]];
}

/** @param {Status} status @param {Record<string, number>} figures */
function consolePage(status, figures) {
  const { findings_total: findings, rejected_total: rejected, gaps_total: gaps, sensors, silent_sensors: silent } = figures;
  const all = tiles([
    ["Findings read", number(findings), `${number(rejected)} unreadable, ${count(gaps, "gap")} in the stream`, rejected || gaps ? "medium" : ""],
    ["Sensors", number(sensors), `${number(silent)} silent, ${number(figures.unhealthy_sensors)} unhealthy`, silent ? "critical" : ""],
    stateTile(status),
    ...webhookTiles(status),
  ]);
  return { title: "Health", content: [heading("Console health", element("p", "muted", "Since this run began")), all] };
}

/** @param {unknown} _ @param {Status} status @returns {Promise<import("./types.js").Page>} */
export async function healthView(_, status) {
  if (status.console) return consolePage(status, status.console);
  const losses = table("losses", ["Not seen, or cut at a limit", "Count"],
    status.losses.map((loss) => [loss.meaning, loss.meaning, number(loss.count)]));
  const closed = table("closed", ["Agent", "Program", "TLS that stays closed, to", "Connections", "Why", "What opens it"],
    (status.tls.closed || []).map((each) => [JSON.stringify([each.agent, each.program, each.host, each.reason]),
      each.agent, each.program || "", each.host, number(each.count), each.reason, each.remedy]));
  return {
    title: "Health",
    content: [
      heading("Sensor health", element("p", "muted", "Since this run began")),
      withAttributes(tiles([
        ...captureTiles(status, ratesSinceEarlier(status)),
        tlsTile(status.tls),
        stateTile(status),
        ...deliveryTiles(status),
        ...webhookTiles(status),
      ]), { id: "tiles" }),
      closed && element("div", "card", closed),
      losses && element("div", "card", losses),
    ],
  };
}

/** @param {string} text @param {string} tone @param {string[][]} notices each a tone and a text */
export function drawState(text, tone, notices) {
  byId("state").className = `badge ${tone}`;
  redraw("state", [text]);
  redraw("notices", notices.map(([kind, words]) => notice(kind, words)));
}

/** @param {Status} status */
export function drawStatus(status) {
  redraw("source", [`${status.name} · ${status.sources.join(", ")}`]);
  drawState(status.healthy ? STATES[status.state] : "Unhealthy", status.healthy ? "good" : "critical", [
    ...status.problems.map((problem) => ["critical", problem]),
    ...status.warnings.map((warning) => ["medium", warning]),
  ]);
}

/** @param {Date | undefined} lastAnswer */
export function drawDisconnected(lastAnswer) {
  const age = lastAnswer ? ` What is shown is from ${dateAndTime(lastAnswer.toISOString())} UTC, and may be out of date.` : "";
  drawState("Disconnected", "critical", [["critical", `egret does not answer. This page keeps trying.${age}`]]);
}
