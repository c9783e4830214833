// One finding in full.
import { badge, button, byId, copyable, element, fill } from "./dom.js";

/** @typedef {import("./types.js").Finding} Finding */

/** @param {Finding} finding */
export function wiresharkFilter(finding) {
  const { source, destination, network, egret } = finding;
  const ip = source.ip.includes(":") ? "ipv6" : "ip";
  const flow = `${ip}.addr == ${destination.ip} && ${network.transport}.port == ${source.port}`;
  const earlier = [egret.trigger && egret.trigger.frame, egret.chain && egret.chain.origin_frame];
  // Frame numbers mean something only in a single capture file.
  if (finding.observer.ingress || egret.file || !earlier.some(Boolean)) return flow;
  return `frame.number in {${earlier.filter(Boolean).join(", ")}} || (${flow})`;
}

/** @param {Finding} finding */
export function advice(finding) {
  const text = finding.egret.advice;
  return text && element("p", "", element("strong", "", "What to do: "), text);
}

/** @param {Finding} finding */
export function showRecord(finding) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("record"));
  const { level, allow } = finding.egret;
  const title = element("h2", "", finding.rule.name);
  const json = element("pre", "", JSON.stringify(finding, null, 2));
  title.id = "record-title";
  json.tabIndex = 0;
  fill(dialog, [
    element("div", "incident-head", badge(level, level), title, button("Close", "close", () => dialog.close())),
    element("p", "", finding.message),
    advice(finding),
    allow && copyable("If expected, allow", `- ${allow}`, "allow"),
    copyable("Wireshark filter", wiresharkFilter(finding), "filter"),
    json,
  ]);
  dialog.showModal();
}
