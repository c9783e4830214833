// Leaks, each told as trigger, read and send.
import { badge, button, byId, copyable, element, redraw } from "./dom.js";
import { count, timeOfDay } from "./format.js";
import { advice, showRecord, wiresharkFilter } from "./record.js";

/** @typedef {import("./types.js").Finding} Finding */
/** @typedef {import("./types.js").Chain} Chain */

/** @type {Record<string, string>} */
const TRIGGERS = {
  redirect: "A redirect led it there",
  "dns-rebinding": "A name resolved outside, then inside",
  "inbound-request": "The URL came in a request to it",
  "external-content": "The URL was in a page from outside",
};

/**
 * @param {string} title @param {string | undefined} time @param {number | undefined} frame
 * @param {import("./dom.js").Child[]} content
 */
function step(title, time, frame, ...content) {
  const when = time && element("span", "", `${timeOfDay(time)} · frame ${frame}`);
  return element("li", "step", element("h4", "", element("span", "", title), when), ...content);
}

/** @param {string} headline @param {string | undefined} detail */
function lines(headline, detail) {
  return [element("strong", "", headline), detail && element("code", "", detail)];
}

/** @param {Finding} finding */
function triggerStep({ egret: { trigger } }) {
  if (trigger) {
    return step("TRIGGER", trigger.time, trigger.frame, ...lines(TRIGGERS[trigger.kind], trigger.from));
  }
  const unknown = step("TRIGGER", undefined, undefined, "Not seen on the wire");
  unknown.classList.add("unknown");
  return unknown;
}

/** @param {Finding} finding */
function receiver({ dns, destination, egret }) {
  return dns ? dns.question.name : destination.domain || egret.target;
}

/** @param {Finding} finding @param {Chain} chain */
function sendStep(finding, chain) {
  const { http, url, egret } = finding;
  const method = http && http.request ? `${http.request.method} ` : "";
  const detail = url ? `${method}${url.path || ""}${url.query ? `?${url.query}` : ""}` : `to ${egret.target}`;
  const how = chain.inferred ? ["inside TLS"] : [...(chain.encoding || []), `in ${chain.carrier}`];
  const badges = how.map((word) => badge("", word));
  return step("SEND", finding["@timestamp"], egret.frame, ...lines(receiver(finding), detail), ...badges);
}

/** @param {Finding} finding @param {Finding | undefined} closing the record of its repeats */
function incident(finding, closing) {
  const chain = /** @type {Chain} */ (finding.egret.chain);
  const { id } = finding.event;
  const bytes = (closing && closing.egret.chain && closing.egret.chain.total_bytes) || chain.bytes || 0;
  const repeats = closing && closing.egret.repeats;
  const headline = element("h3", "",
    element("strong", "", finding.source.ip),
    finding.process && ` (${finding.process.name}, pid ${finding.process.pid})`,
    chain.inferred ? " may have leaked what it read from " : ` leaked ${count(bytes, "byte")} from `,
    element("strong", "", chain.origin), " to ", element("strong", "", receiver(finding)),
    repeats ? `, in ${count(repeats + 1, "message")}` : "");
  return element("article", `card incident ${finding.egret.level}`,
    element("div", "incident-head", badge("", chain.inferred ? "Suspected" : "Proved"), headline,
      button("Full record", `record-${id}`, () => showRecord(finding))),
    element("ol", "steps", triggerStep(finding),
      step("READ", chain.origin_time, chain.origin_frame, ...lines(chain.origin, chain.origin_path)),
      sendStep(finding, chain)),
    chain.evidence && element("p", "evidence", `Proof: ${chain.evidence}.`,
      chain.other_origins && ` The message also held data from ${chain.other_origins.join(", ")}.`),
    advice(finding),
    copyable("Wireshark filter", wiresharkFilter(finding), `filter-${id}`));
}

/** @param {Finding[]} findings newest first @param {number} limit */
export function drawIncidents(findings, limit) {
  const leaks = findings.filter(
    ({ egret, rule }) => egret.chain && egret.repeats === undefined && rule.id !== "content-shared");
  const proved = leaks.filter(({ rule }) => rule.id === "exfil-chain");
  const shown = [...proved, ...leaks.filter(({ rule }) => rule.id !== "exfil-chain")].slice(0, limit);
  const closings = new Map(findings.map((finding) => [finding.egret.first_event, finding]));
  const suspected = leaks.length - proved.length;
  byId("incident-summary").textContent = leaks.length
    ? `${count(proved.length, "proved leak")}${suspected ? `, ${suspected} suspected` : ""}`
    : "";
  byId("more-incidents").hidden = shown.length === leaks.length;
  redraw("incident-list", shown.map(({ event }) => [event.id, closings.has(event.id)]), () =>
    shown.length
      ? shown.map((finding) => incident(finding, closings.get(finding.event.id)))
      : [element("p", "card empty", "No leak so far. One appears here when an agent sends out what it read inside.")]);
}
