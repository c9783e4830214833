// The list of incidents, gravest first, and the page of one.
import { ask, get, getPage } from "./api.js";
import { choice, cursorFoot, filters, levelChoice, range, rangeControls, sensorChoice } from "./controls.js";
import { badge, button, copyable, element, heading, keyed, link, notice, save, table, withAttributes } from "./dom.js";
import { agentFilter, findingTable } from "./findings.js";
import { count, dateAndTime, number } from "./format.js";
import { markdown } from "./markdown.js";
import { advice } from "./record.js";
import { urlInRange, urlOf } from "./route.js";
import { VERDICTS, agentName, headline, sendLines, stepsOf } from "./story.js";
import { assurance, summary } from "./summary.js";
import { STATUSES, triageBadge, triageSection } from "./triage.js";
import { wiresharkFilter } from "./wireshark.js";

/** @typedef {import("./types.js").Incident} Incident */
/** @typedef {import("./types.js").Page} Page */
/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./route.js").Route} Route */

const PAGE = 20;

/** @param {import("./story.js").Step} step */
function drawStep({ title, when, words, subject, detail, how }) {
  const isSeen = Boolean(subject || detail || when);
  return element("li", `step ${isSeen ? title.toLowerCase() : "unknown"}`,
    element("h4", "", element("span", "", title), element("span", "", when)),
    element(isSeen ? "strong" : "span", "", subject || words),
    detail && element("code", "", detail),
    ...(how || []).map((word) => badge("", word)));
}

/** @param {Incident} incident @param {import("./dom.js").Child[]} actions */
function card(incident, ...actions) {
  const { gravest, verdict, level } = incident;
  const { chain } = gravest.egret;
  const parts = headline(incident);
  const steps = stepsOf(gravest, verdict !== "none");
  const words = parts.map((part, place) => (place % 2 && parts.length > 2 ? element("strong", "", part) : part));
  return keyed(incident.id, element("article", `card incident ${level}`,
    element("div", "incident-head", badge("", VERDICTS[verdict] || level), triageBadge(incident), element("h3", "", ...words), ...actions),
    incident.part_of && element("p", "part", "This belongs to ", link(urlOf("incidents", incident.part_of), "", "a proved leak"),
      ", to the same receiver at the same time."),
    steps.length > 0 && element("ol", "steps", ...steps.map(drawStep)),
    incident.sends && element("ul", "sends", ...sendLines(incident).map((line) =>
      element("li", "", ...line.map((part, place) => (place % 2 ? element("code", "", part) : part))))),
    verdict === "proved" && chain && chain.evidence && element("p", "evidence", `Proof: ${chain.evidence}.`,
      chain.reason && ` ${chain.reason}`,
      chain.other_origins && ` The message also held data from ${chain.other_origins.join(", ")}.`),
    advice(gravest)));
}

/** @param {Incident[]} incidents */
function otherTable(incidents) {
  return table("incident-table", ["Time (UTC)", "Level", "Findings", "What happened"], incidents.map((each) => [
    each.id,
    element("time", "", dateAndTime(each.end)),
    badge(each.level, each.level),
    number(each.finding_count),
    element("span", "", link(urlOf("incidents", each.id), "plain", each.sensor && `${each.sensor}: `, each.gravest.message),
      each.triage && " ", triageBadge(each)),
  ]));
}

/**
 * The incidents that the URL's filters let through: leaks as stories, the others as rows.
 * @param {import("./route.js").Parameters} parameters @param {Status} status
 */
export async function incidentList({ level, verdict, agent_id, sensor, status: triage, before }, status) {
  const query = { level, verdict, agent_id, sensor, status: triage, ...range() };
  /** @type {import("./types.js").IncidentCounts} */
  const counts = await get("incidents/counts", query);
  /** @type {{items: Incident[], next: string}} */
  const { items, next } = await getPage("incidents", { ...query, order: "gravity", before, limit: String(PAGE) });
  const isOpen = (/** @type {Incident} */ each) => !each.triage || ["open", "investigating"].includes(each.triage.status);
  const cards = (/** @type {Incident[]} */ some) => some.map((each) =>
    card(each, link(urlOf("incidents", each.id), "button", `Open (${count(each.finding_count, "finding")})`)));
  // A closed leak is a row, unless closed ones were asked for.
  const leaks = items.filter((each) => each.verdict !== "none" && (triage || isOpen(each)));
  const shown = `Showing ${number(items.length)} of ${count(counts.total, "incident")}, the open and the gravest first.`;
  return {
    summary: summary(counts),
    list: [
      assurance(counts, status, Object.values(query).some(Boolean)),
      ...cards(leaks),
      keyed("others", element("div", "card", otherTable(items.filter((each) => !leaks.includes(each))),
        cursorFoot(counts.total ? shown : "No incident to show.", next))),
    ],
  };
}

/** @param {Route} route @param {Status} status @returns {Promise<Page>} */
export async function incidentsView({ parameters }, status) {
  const { summary: words, list } = await incidentList(parameters, status);
  const kinds = [["", "All"], ["suspected", "Leaks, also suspected"], ["secret", "Proved or secret sent"], ["proved", "Proved leaks"]];
  return {
    title: "Incidents",
    content: [
      heading("Incidents", words, agentFilter({ agent_id: parameters.agent_id })),
      filters(sensorChoice(status), choice("Kind", "verdict", kinds), levelChoice(),
        choice("Status", "status", [["", "All"], ...Object.entries(STATUSES)]), ...rangeControls()),
      ...list,
    ],
  };
}

/**
 * What there is to say of the latest download.
 * @type {{id: string, words: string} | undefined}
 */
let download;

/** @type {Record<string, string>} */
const GAPS = {
  growing: "The file is not complete yet: the incident goes on. Download it again later.",
  incomplete: "The file is incomplete: some of the incident's packets could not be kept.",
};

/** @param {string} id */
async function downloadCapture(id) {
  try {
    const response = await ask(`incidents/${id}/capture`);
    save(`egret-${id}.pcapng`, await response.blob());
    download = { id, words: GAPS[response.headers.get("Egret-Capture") || ""] };
  } catch (error) {
    download = { id, words: `The packets could not be fetched: ${/** @type {Error} */ (error).message}` };
  }
  dispatchEvent(new Event("stale"));
}

/** @param {import("./types.js").WholeIncident} incident */
function aboutPackets({ capture, capture_on: keeper, sensor, gravest }) {
  const words = capture
    ? "The packets hold what was read and sent, with its secrets, and any TLS keys. Keep the file as you would a password."
    : keeper
      ? `Sensor ${keeper} keeps the packets. They are on its dashboard, under the incident ${gravest.egret.incident}.`
      : sensor && `Sensor ${sensor} has not said that it keeps packets; see --evidence.`;
  return words && withAttributes(element("p", "muted", words), { id: "packets" });
}

/** @param {Route} route @param {Status} status @returns {Promise<Page>} */
export async function incidentView({ id }, status) {
  /** @type {import("./types.js").WholeIncident} */
  const incident = await get(`incidents/${encodeURIComponent(id)}`);
  const { findings, finding_count: total } = incident;
  const exporting = button("Export as Markdown",
    () => save(`egret-${incident.id}.md`, new Blob([markdown(incident, status)], { type: "text/markdown" })));
  const capture = incident.capture && button("Download packets", () => downloadCapture(incident.id));
  const story = card(incident, withAttributes(exporting, { id: "export" }), capture && withAttributes(capture, { id: "capture" }));
  story.append(copyable("Wireshark filter", wiresharkFilter(incident.gravest, ...findings)), aboutPackets(incident) || "");
  return {
    title: `Incident of ${agentName(incident)}`,
    findings,
    content: [
      heading("Incident", element("p", "muted", link(urlInRange("agents", incident.agent), "", agentName(incident)),
        `, ${dateAndTime(incident.start)} to ${dateAndTime(incident.end)} UTC`), element("code", "muted", incident.id)),
      download && download.id === id && download.words && notice("critical", download.words),
      story,
      triageSection(incident),
      heading("Its findings", element("p", "muted", total > findings.length ? `The ${findings.length} gravest of ${number(total)}` : "")),
      keyed("findings", element("div", "card", findingTable(findings))),
    ],
  };
}
