// The table of findings. The sensor filters, counts and pages them.
import { get, getPage } from "./api.js";
import { chart } from "./chart.js";
import { choice, cursorFoot, filters, levelChoice, range, rangeControls, searchField, sensorChoice } from "./controls.js";
import { badge, button, element, heading, keyed, link, notice, save, table, withAttributes } from "./dom.js";
import { count, dateAndTime, number } from "./format.js";
import { recordUrl } from "./record.js";
import { urlWith } from "./route.js";
import { LEVELS } from "./types.js";

/** @typedef {import("./types.js").Finding} Finding */
/** @typedef {import("./types.js").FindingCounts} FindingCounts */
/** @typedef {import("./route.js").Parameters} Parameters */

const PAGE = 50;
const MOST_SAVED = 50000;

/**
 * A search looks at what a row shows, at the peer's address and at the origin's path.
 * @param {Finding[]} findings @param {boolean} namesSensors
 */
export function findingTable(findings, namesSensors = false) {
  return table("finding-table", ["Time (UTC)", "Level", "Rule", "What happened"], findings.map((finding) => {
    const { message, url, egret, rule, event, observer } = finding;
    const path = url && url.path && !message.includes(url.path) && element("code", "muted", ` ${url.path}`);
    return [
      `${event.id} ${observer.name}`,
      element("time", "", dateAndTime(finding["@timestamp"])),
      badge(egret.level, egret.level),
      element("code", "", rule.id),
      link(recordUrl(finding), "plain", namesSensors && `${observer.name}: `, message, path),
    ];
  }));
}

/**
 * Saves the latest that the filters let through, oldest first.
 * @param {Parameters} query
 */
async function download(query) {
  const lines = [];
  let before = "";
  do {
    /** @type {{items: Finding[], next: string}} */
    const page = await getPage("findings", { ...query, before, limit: "1000" });
    lines.push(...page.items.map((finding) => `${JSON.stringify(finding)}\n`));
    before = page.next;
  } while (before && lines.length < MOST_SAVED);
  save("egret-findings.jsonl", new Blob(lines.reverse(), { type: "application/x-ndjson" }));
}

/** @param {number} shown @param {FindingCounts} counts */
function describeCount(shown, { total, partial, rules }) {
  if (total) return `Showing ${number(shown)} of ${partial ? "at least " : ""}${count(total, "finding")}.`;
  if (partial) return "No match in the part that was searched.";
  return rules.length ? "No finding matches these filters." : "No findings are stored.";
}

/** @param {FindingCounts} counts */
function legend({ levels }) {
  const badges = LEVELS.map((level) => badge(level, `${number(levels[level].reduce((a, b) => a + b))} ${level}`));
  return element("p", "legend", ...badges.reverse());
}

/**
 * The agent that the URL names, with a way to let go of it.
 * @param {Parameters} parameters
 */
export function agentFilter({ agent, agent_id: id }) {
  const all = urlWith({ agent: "", agent_id: "", before: "" });
  return (agent || id) && keyed("agent", element("p", "", `Only ${agent || id}. `, link(all, "", "Show all agents")));
}

/** @param {import("./route.js").Route} route @param {import("./types.js").Status} status @returns {Promise<import("./types.js").Page>} */
export async function findingsView({ parameters }, status) {
  const { level, rule, agent, agent_id, sensor, q, before } = parameters;
  const query = { level, rule, agent, agent_id, sensor, q: q && q.trim(), order: "time", ...range() };
  /** @type {FindingCounts} */
  const counts = await get("findings/counts", query);
  const { items, next } = await getPage("findings", { ...query, before, limit: String(PAGE) });
  const saving = button(counts.total > MOST_SAVED ? `Download the latest ${number(MOST_SAVED)}` : "Download JSON lines",
    (pressed) => download(query).catch((error) => (pressed.textContent = `Failed: ${error.message}`)));
  return {
    title: "Findings",
    findings: items,
    content: [
      heading("Findings", legend(counts), agentFilter(parameters)),
      filters(sensorChoice(status), levelChoice(), choice("Rule", "rule", [["", "All"], ...counts.rules.map((id) => [id, id])]),
        ...rangeControls(), searchField("Words, hosts, addresses, paths"), withAttributes(saving, { id: "download" })),
      counts.removed > 0 && keyed("removed", notice("", `${count(counts.removed, "more finding")} could not be kept, for age or room. Leaks go last.`)),
      counts.partial && notice("medium", "This search stopped before the oldest findings, except those of leaks. Add words, or narrow the level, rule or time."),
      keyed("list", element("div", "card", counts.total > 0 && chart(counts), findingTable(items, Boolean(status.sensors)),
        cursorFoot(describeCount(items.length, counts), next))),
    ],
  };
}
