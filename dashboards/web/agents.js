// The list of agents, and the page of one.
import { get } from "./api.js";
import { filters, offsetFoot, rangeControls, searchField, sensorChoice } from "./controls.js";
import { badge, element, heading, keyed, link, notice, table } from "./dom.js";
import { count, dateAndTime, hostAndPort, number } from "./format.js";
import { tiles, tlsTile } from "./health.js";
import { incidentList } from "./incidents.js";
import { urlInRange, urlOf } from "./route.js";
import { NOTHING_SHARED, sharedTable } from "./shared.js";
import { VERDICTS, agentName } from "./story.js";

/** @typedef {import("./types.js").Agent} Agent */
/** @typedef {import("./types.js").Target} Target */
/** @typedef {import("./types.js").Page} Page */
/** @typedef {import("./route.js").Route} Route */
/** @typedef {import("./dom.js").Child} Child */

const PAGE = 50;

/** @param {Agent} agent */
function gravest({ verdict, level }) {
  return verdict && level ? badge(level, VERDICTS[verdict] || level) : badge("", "none stored");
}

/** @param {Route} route @param {import("./types.js").Status} status @returns {Promise<Page>} */
export async function agentsView({ parameters: { q, offset, sensor } }, status) {
  /** @type {{total: number, profiles: Agent[]}} */
  const { total, profiles } = await get("profiles", { q: q && q.trim(), sensor, offset, limit: String(PAGE) });
  const rows = table("agent-table", ["Agent", "Gravest incident", "Last address", "Last seen (UTC)"], profiles.map((agent) => [
    agent.id,
    link(urlInRange("agents", agent.id), "", agentName({ agent: agent.id, agent_name: agent.name, sensor: agent.sensor })),
    gravest(agent),
    element("code", "", agent.ip),
    element("time", "", dateAndTime(agent.last_seen)),
  ]));
  const none = q ? "No agent matches this search." : "No agent has opened a connection yet.";
  return {
    title: "Agents",
    content: [
      heading("Agents", element("p", "muted", `${count(total, "agent")}, the gravest first`)),
      filters(sensorChoice(status), searchField("Name or address")),
      keyed("list", element("div", "card", rows, offsetFoot(profiles.length, total, none))),
    ],
  };
}

/** @param {Target} target */
function mark({ kind, allowed }) {
  if (kind === "resolver" || kind === "proxy") return badge("", kind);
  if (kind === "credentials") return badge("critical", "gave credentials");
  if (allowed) return badge("good", "allowed");
  return kind !== "outside" && badge(kind === "metadata" ? "high" : "medium", kind);
}

/** @param {string} id @param {Target[]} targets */
function targetTable(id, targets) {
  return table(id, ["Target", "Times", "Last (UTC)"], targets.map((target) => {
    const host = (target.kind === "outside" && target.name) || target.ip || target.name || "";
    const place = hostAndPort(host, target.port) + (target.name && target.name !== host ? ` (${target.name})` : "");
    return [
      `${target.kind} ${place}`,
      element("span", "", element("code", "", place), " ", mark(target)),
      number(target.count),
      element("time", "", dateAndTime(target.last_seen)),
    ];
  }));
}

/** @param {string} title @param {Child} rows @param {string} none @param {Child} cut says that there are more */
function section(title, rows, none, cut) {
  return keyed(title, element("section", "", heading(title, cut), element("div", "card", rows || element("p", "empty", none))));
}

/** @param {string} title @param {string} id @param {Target[]} targets @param {number} total */
function targetSection(title, id, targets, total) {
  const cut = total > targets.length && element("p", "muted", `The ${targets.length} most visited of ${number(total)}`);
  return section(title, targetTable(id, targets), "Nothing has been seen.", cut);
}

/** @param {import("./types.js").Profile} agent */
function callSections({ tools, tool_count: toolCount, recipients, recipient_count: recipientCount }) {
  /** @param {unknown[]} listed @param {number} total */
  const cut = (listed, total) => total > listed.length && element("p", "muted", `${listed.length} of ${number(total)}`);
  const toolRows = table("tools", ["Tool", "Calls", "Last (UTC)"], tools.map((tool) => [
    tool.name, element("code", "", tool.name), number(tool.count), element("time", "", dateAndTime(tool.last_seen)),
  ]));
  const recipientRows = table("recipients", ["Recipient", "Tool", "Calls"], recipients.map(({ name, tool, count: calls, planted }) => [
    `${name} ${tool}`,
    element("span", "", element("code", "", name), " ", planted && badge("high", "planted")),
    element("code", "", tool || ""),
    number(calls),
  ]));
  return keyed("calls", element("div", "pair",
    section("Its tools", toolRows, "No tool call has been seen.", cut(tools, toolCount)),
    section("Whom its calls send to", recipientRows, "No call has had an outside recipient.", cut(recipients, recipientCount))));
}

/** @param {import("./types.js").Profile} agent */
function activity(agent) {
  const { targets } = agent;
  const documents = table("documents", ["Document", "Times", "Last (UTC)"], agent.documents.map((each) => {
    const place = hostAndPort(each.name || each.ip || "", each.port) + each.path;
    return [place, element("code", "", place), number(each.count), element("time", "", dateAndTime(each.last_seen))];
  }));
  return [
    tiles([
      ["Inside", number(agent.inside_count - targets.filter(({ kind }) => kind === "credentials").length), "targets that it reached"],
      ["Outside", number(agent.outside_count), "hosts that it contacted"],
      ["Shared", number(agent.shared_count), "pairs of a document and a provider"],
      tlsTile(agent.tls),
    ]),
    keyed("targets", element("div", "pair",
      targetSection("What it reads", "reads", targets.filter(({ kind }) => kind !== "outside"), agent.inside_count),
      targetSection("Where it sends", "sends", targets.filter(({ kind }) => kind === "outside"), agent.outside_count))),
    section("What it has asked for lately", documents, "No request to an inside target has been seen.", false),
    callSections(agent),
  ];
}

/** @param {Route} route @param {import("./types.js").Status} status @returns {Promise<Page>} */
export async function agentView({ id, parameters }, status) {
  /** @type {import("./types.js").Profile} */
  const agent = await get(`profiles/${encodeURIComponent(id)}`);
  const { summary, list } = await incidentList({ ...parameters, agent_id: id }, status);
  const { shared } = agent;
  const allShared = agent.shared_count > shared.length && link(urlOf("shared", "", { agent_id: id }), "", `All ${number(agent.shared_count)}`);
  return {
    title: agent.name || agent.id,
    content: [
      heading(`Agent ${agent.name || agent.id}`, gravest(agent),
        element("p", "muted", `Last seen at ${agent.ip}, ${dateAndTime(agent.last_seen)} UTC`),
        link(urlInRange("findings", "", { agent_id: id }), "", "Its findings")),
      ...(agent.sensor ? [notice("", `Where it has been, and its tools, are on the dashboard of sensor ${agent.sensor}.`)] : activity(agent)),
      section("What it shares", sharedTable(shared), NOTHING_SHARED, allShared),
      heading("Its incidents", summary),
      filters(...rangeControls()),
      ...list,
    ],
  };
}
