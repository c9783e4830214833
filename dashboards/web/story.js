// An incident in words, for the page and for its export. The sensor says which findings belong to it.
import { count, exactTime } from "./format.js";

/** @typedef {import("./types.js").Finding} Finding */
/** @typedef {import("./types.js").Incident} Incident */
/** @typedef {{title: string, when: string, words: string, subject?: string, detail?: string, how?: string[]}} Step */

/** @type {Record<string, string>} */
const TRIGGERS = {
  redirect: "A redirect led it there",
  "dns-rebinding": "A name resolved outside, then inside",
  "inbound-request": "The URL came in a request to it",
  "external-content": "The URL was in a page from outside",
};

/** @type {Record<import("./types.js").Verdict, string>} */
export const VERDICTS = { proved: "Proved leak", secret: "Secret sent", suspected: "Suspected leak", none: "" };

/** @param {{agent: string, agent_name?: string}} incident */
export function agentName(incident) {
  return incident.agent_name || incident.agent;
}

/** @param {Finding} finding */
export function receiver({ dns, destination, egret }) {
  if (egret.chain && egret.chain.recipient) return egret.chain.recipient;
  return dns ? dns.question.name : destination.domain || egret.target;
}

/** @param {string | undefined} time @param {number | undefined} frame */
function when(time, frame) {
  return time ? `${exactTime(time)} UTC, frame ${frame}` : "";
}

/** @param {Finding} finding */
function request({ http, url }) {
  const method = http && http.request ? `${http.request.method} ` : "";
  return url && `${method}${url.path || ""}${url.query ? `?${url.query}` : ""}`;
}

/** @param {Finding} finding @returns {Step} */
function triggerStep({ egret: { trigger, chain } }) {
  if (chain && chain.planted_by) {
    return { title: "Planted", when: `frame ${chain.planted_frame}`, words: "Only free text named the recipient", detail: chain.planted_by };
  }
  return trigger
    ? { title: "Trigger", when: when(trigger.time, trigger.frame), words: TRIGGERS[trigger.kind], detail: trigger.from }
    : { title: "Trigger", when: "", words: "Not seen on the wire" };
}

/**
 * The origin by name and tool, as far as they are known.
 * @param {import("./types.js").Chain} chain
 */
export function originName({ origin, origin_name: name, origin_tool: tool, origin_is_model: isModel }) {
  if (isModel) return tool ? `the tool ${tool}` : "a tool";
  return `${origin}${name ? ` (${name})` : ""}${tool ? `, tool ${tool}` : ""}`;
}

/**
 * Trigger, read and send. All three are what this one finding says, so no step is another's.
 * @param {Finding} finding @param {boolean} isLeak @returns {Step[]}
 */
export function stepsOf(finding, isLeak) {
  const { chain, trigger, target, frame } = finding.egret;
  const own = { when: when(finding["@timestamp"], frame), words: "", detail: request(finding) };
  if (!chain && !isLeak) return trigger ? [triggerStep(finding), { ...own, title: "Access", subject: target }] : [];
  const { encoding, carrier } = chain || finding.egret;
  const how = carrier ? [...(encoding || []), `in ${carrier}`] : chain && ["inside TLS"];
  const read = chain
    ? { when: when(chain.origin_time, chain.origin_frame), words: "", subject: originName(chain), detail: chain.origin_path }
    : { when: "", words: "Not seen on the wire" };
  const call = chain && chain.recipient && finding.gen_ai &&
    { detail: `${finding.gen_ai.tool.name}, at ${target}`, words: chain.carried_out ? "" : "Not seen to be carried out" };
  return [triggerStep(finding), { title: "Read", ...read }, { ...own, ...call, title: "Send", subject: receiver(finding), how }];
}

/**
 * Words and text from the wire in turn, the latter at the odd places.
 * @param {Incident} incident
 */
export function headline(incident) {
  const { gravest, verdict } = incident;
  const { chain } = gravest.egret;
  if (!chain || verdict === "none") return ["", gravest.message];
  const deed = chain.inferred ? "may have leaked what it read" : `leaked ${count(chain.bytes || 0, "byte")}`;
  return ["", agentName(incident), ` ${deed} from `, originName(chain), " to ", receiver(gravest)];
}
