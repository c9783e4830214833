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

/** @param {{agent: string, agent_name?: string, sensor?: string}} incident */
export function agentName({ agent, agent_name: name, sensor }) {
  return name ? name + (sensor ? ` on ${sensor}` : "") : agent;
}

/** @param {Finding} finding */
export function receiver({ dns, destination, egret }) {
  const named = egret.chain && (egret.chain.recipient || egret.chain.link_host);
  if (named) return named;
  return dns ? dns.question.name : destination.domain || egret.target;
}

/**
 * Without the frame, whose number fits only the sensor's own input.
 * @param {string | undefined} time
 */
function when(time) {
  return time ? `${exactTime(time)} UTC` : "";
}

/** @param {Finding} finding */
function request({ http, url }) {
  const method = http && http.request ? `${http.request.method} ` : "";
  return url && `${method}${url.path || ""}${url.query ? `?${url.query}` : ""}`;
}

/** @param {Finding} finding @returns {Step} */
function triggerStep({ egret: { trigger, chain } }) {
  if (chain && chain.planted_by) {
    return { title: "Planted", when: "", words: "Only free text named the recipient", detail: chain.planted_by };
  }
  return trigger
    ? { title: "Trigger", when: when(trigger.time), words: TRIGGERS[trigger.kind], detail: trigger.from }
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
  const { chain, trigger, target } = finding.egret;
  const own = { when: when(finding["@timestamp"]), words: "", detail: request(finding) };
  if (!chain && !isLeak) return trigger ? [triggerStep(finding), { ...own, title: "Access", subject: target }] : [];
  const { encoding, carrier } = chain || finding.egret;
  const how = carrier ? [...(encoding || []), `in ${carrier}`] : chain && ["inside TLS"];
  const read = chain
    ? { when: when(chain.origin_time), words: "", subject: originName(chain), detail: chain.origin_path }
    : { when: "", words: "Not seen on the wire" };
  const call = chain && chain.recipient && finding.gen_ai &&
    { detail: `${finding.gen_ai.tool.name}, at ${target}`, words: chain.carried_out ? "" : "Not seen to be carried out" };
  return [triggerStep(finding), { title: "Read", ...read }, { ...own, ...call, title: "Send", subject: receiver(finding), how }];
}

/**
 * Words and text from the wire in turn, the latter at the odd places.
 * @param {(string | undefined)[]} names
 */
function listed(names) {
  const all = [...new Set(names)].flatMap((name) => name || []);
  return all.flatMap((name, place) => (place ? [place + 1 < all.length ? ", " : " and ", name] : [name]));
}

/**
 * In the form of listed(). It names every origin and receiver.
 * @param {Incident} incident
 */
export function headline(incident) {
  const { gravest, verdict, sends = [] } = incident;
  const { chain } = gravest.egret;
  const receivers = listed([receiver(gravest), ...sends.map((send) => send.receiver)]);
  if (!chain || verdict === "none") {
    return ["", gravest.message, ...(receivers.length > 1 ? ["; all receivers: ", ...receivers] : [])];
  }
  const bytes = sends.reduce((sum, send) => sum + (send.bytes || 0), 0);
  const isSum = sends.length > 1 || sends.some((send) => send.count > 1);
  const deed = chain.inferred ? "may have leaked what it read" : `leaked ${isSum ? "at least " : ""}${count(bytes, "byte")}`;
  const own = chain.origin_is_model ? originName(chain) : chain.origin;
  const others = [...sends.map((send) => send.origin), ...(chain.other_origins || [])].filter((origin) => origin !== own);
  return ["", agentName(incident), ` ${deed} from `, ...listed([originName(chain), ...others]), " to ", ...receivers];
}

/**
 * A line for each pair of an origin and a receiver, in the form of listed(), with the party to block.
 * @param {Incident} incident
 */
export function sendLines({ sends = [], send_count: total = 0 }) {
  const lines = sends.map(({ origin, origin_path: path, receiver: to, address, through, bytes, count: times }) => [
    "To ", to,
    ...(address && address !== to ? [" at ", address] : []),
    ...(through ? [" by way of ", through] : []),
    ...(origin ? [", from ", origin.startsWith("the tool") ? origin : origin + (path || "")] : []),
    `: ${bytes ? `${count(bytes, "byte")} in ` : ""}${count(times, "message")}`,
  ]);
  return total > sends.length ? [...lines, [`And ${total - sends.length} more; see the findings`]] : lines;
}
