// An incident as Markdown, for a ticket. All that could be from the wire is a code span, in which no
// renderer sees markup, a link or a mention. So there are no tables, whose "|" would end one.
import { count, exactTime } from "./format.js";
import { VERDICTS, agentName, headline, sendLines, stepsOf } from "./story.js";
import { STATUSES } from "./triage.js";
import { wiresharkFilter } from "./wireshark.js";

/** @typedef {import("./types.js").Finding} Finding */

/**
 * On one line, between more backticks than it has in a row.
 * @param {string} text
 */
function code(text) {
  const line = text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${(character.codePointAt(0) || 0).toString(16)}}`);
  const fence = "`".repeat(Math.max(0, ...(line.match(/`+/g) || []).map((run) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}

/** @param {string[]} parts words and text from the wire in turn */
function inTurn(parts) {
  return parts.map((part, place) => (place % 2 ? code(part) : part)).join("");
}

/**
 * A finding names its file only if there were several. A state may hold those of earlier runs.
 * @param {import("./types.js").WholeIncident} incident @param {import("./types.js").Status} status
 */
function sourceLines({ gravest: { observer, egret }, sensor, triage }, { sources, store }) {
  const file = egret.file || (!sensor && !observer.ingress && sources[0]);
  const title = egret.file || !store.on_disk ? "File" : "File of this run";
  return [
    `- Sensor: ${code(observer.name)}`,
    file && `- ${title}: ${code(file)}${egret.frame ? `, frame ${egret.frame}` : ""}`,
    triage && `- Triage: ${STATUSES[triage.status]}${triage.owner ? `, ${code(triage.owner)}` : ""}`,
  ].filter(Boolean);
}

/** @param {import("./story.js").Step} step @param {number} place */
function stepLine({ title, when, words, subject, detail, how }, place) {
  const parts = [words, subject && code(subject), detail && code(detail), how && how.map(code).join(", ")];
  return `${place + 1}. **${title}**${when && ` (${when})`}: ${parts.filter(Boolean).join(" ")}`;
}

/** @param {Finding} finding */
function findingLine(finding) {
  const { egret, rule, message, event } = finding;
  return `- ${exactTime(finding["@timestamp"])} UTC, ${egret.level}, ${code(rule.id)}: ${code(message)} (event ${event.id})`;
}

/** @param {import("./types.js").WholeIncident} incident @param {import("./types.js").Status} status */
export function markdown(incident, status) {
  const { gravest, findings, finding_count: total, verdict } = incident;
  const { chain } = gravest.egret;
  const steps = stepsOf(gravest, verdict !== "none");
  const advice = [...new Set([gravest, ...findings].map(({ egret }) => egret.advice || ""))].filter(Boolean);
  const blocks = [
    `# ${VERDICTS[verdict] || "Incident"}: ${inTurn(headline(incident))}`,
    [
      `- Incident: ${incident.id}`,
      `- Agent: ${code(agentName(incident))}`,
      ...sourceLines(incident, status),
      `- Level: ${incident.level}`,
      `- Time: ${exactTime(incident.start)} to ${exactTime(incident.end)} UTC`,
      ...(chain && chain.evidence && verdict === "proved" ? [`- Proof: ${code(chain.evidence)}`] : []),
      ...(chain && chain.reason && verdict === "proved" ? [`- Why: ${code(chain.reason)}`] : []),
      `- Wireshark filter: ${code(wiresharkFilter(gravest, ...findings))}`,
    ].join("\n"),
    steps.length && `## What happened\n\n${steps.map(stepLine).join("\n")}`,
    incident.sends && `## What left\n\n${sendLines(incident).map((line) => `- ${inTurn(line)}`).join("\n")}`,
    advice.length && `## What to do\n\n${advice.map((each) => `- ${code(each)}`).join("\n")}`,
    `## Findings\n\n${findings.map(findingLine).join("\n")}`,
    total > findings.length && `These are the ${findings.length} gravest of ${count(total, "finding")}.`,
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
