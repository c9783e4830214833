// Each agent, with where it has been.
import { badge, button, byId, element, redraw } from "./dom.js";
import { count, hostAndPort, number } from "./format.js";
import { LEVELS } from "./types.js";

/** @typedef {import("./types.js").Agent} Agent */
/** @typedef {import("./types.js").Target} Target */

const MOST_AGENTS = 60;
const TARGETS_IN_VIEW = 5;

/** The lists that have been unfolded, so that they stay so. @type {Set<string>} */
const unfolded = new Set();

/** @param {Target} target */
function mark({ kind, allowed }) {
  if (kind === "resolver" || kind === "proxy") return badge("", kind);
  if (allowed) return badge("good", "allowed");
  return kind !== "outside" && badge(kind === "metadata" ? "high" : "medium", kind);
}

/** @param {Target} target */
function item(target) {
  const host = (target.kind === "outside" && target.name) || target.ip || target.name || "";
  const name = target.name && target.name !== host ? ` (${target.name})` : "";
  return element("li", "", element("code", "", hostAndPort(host, target.port) + name), mark(target),
    element("span", "muted", `${number(target.count)}×`));
}

/** @param {string} title @param {string} key @param {Target[]} targets @param {number} total */
function group(title, key, targets, total) {
  const items = targets.map(item);
  const summary = element("summary", "", `${number(total - TARGETS_IN_VIEW)} more`);
  const rest = element("details", "", summary, element("ul", "", ...items.slice(TARGETS_IN_VIEW)),
    total > targets.length && element("p", "muted", `Only the ${targets.length} most visited are listed.`));
  summary.dataset.key = key;
  rest.open = unfolded.has(key);
  rest.addEventListener("toggle", () => (rest.open ? unfolded.add(key) : unfolded.delete(key)));
  return [
    element("h4", "", title),
    items.length ? element("ul", "", ...items.slice(0, TARGETS_IN_VIEW)) : element("p", "muted", "None"),
    items.length > TARGETS_IN_VIEW && rest,
  ];
}

/** @param {Agent} agent @param {number} worst @param {(ip: string) => void} select */
function card({ ip, targets, inside_count: inside, outside_count: outside }, worst, select) {
  const name = button(ip, ip, () => select(ip), "link");
  name.title = "Show this agent's findings";
  return element("article", "card agent",
    element("h3", "", name, worst < 0 ? badge("good", "no findings") : badge(LEVELS[worst], LEVELS[worst])),
    ...group("INSIDE", `in-${ip}`, targets.filter(({ kind }) => kind !== "outside"), inside),
    ...group("OUTSIDE", `out-${ip}`, targets.filter(({ kind }) => kind === "outside"), outside));
}

/**
 * @param {Agent[]} agents @param {boolean} hasMore than were fetched
 * @param {import("./types.js").Finding[]} findings @param {(ip: string) => void} select
 */
export function drawAgents(agents, hasMore, findings, select) {
  /** @type {Map<string, number>} */
  const ranks = new Map();
  const worst = (/** @type {string} */ ip) => (ranks.get(ip) || 0) - 1;
  for (const { source, egret } of findings) {
    ranks.set(source.ip, Math.max(worst(source.ip), LEVELS.indexOf(egret.level)) + 1);
  }
  const shown = [...agents].sort((a, b) => worst(b.ip) - worst(a.ip)).slice(0, MOST_AGENTS);
  const cut = shown.length < agents.length ? `; the ${shown.length} with the gravest findings are shown` : "";
  const known = hasMore ? `The first ${number(agents.length)} agents by address, of more` : count(agents.length, "agent");
  byId("agent-summary").textContent = agents.length ? known + cut : "";
  redraw("agent-list", [shown, shown.map(({ ip }) => worst(ip))], () =>
    shown.length
      ? shown.map((agent) => card(agent, worst(agent.ip), select))
      : [element("p", "card empty", "No agent has opened a connection yet.")]);
}
