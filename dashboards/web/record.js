// One finding in full, in a dialog. It is open while the URL names it, so Back closes it.
import { get } from "./api.js";
import { badge, button, byId, copyable, element, keyed, link, notice, redraw, withAttributes } from "./dom.js";
import { exactTime } from "./format.js";
import { currentRoute, replaceUrl, urlInRange, urlOf, urlWith } from "./route.js";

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

const dialog = /** @type {HTMLDialogElement} */ (byId("record"));

/**
 * The finding on show, which stays although its list moves on.
 * @type {Finding | undefined}
 */
let shown;
let isConfirmed = false;

/** @param {Finding} finding @param {boolean} isInLeak whether its incident is one */
function allowHint(finding, isInLeak) {
  const { allow } = finding.egret;
  if (!allow) return [];
  if (!isInLeak) return [copyable("If expected, allow", `- ${allow}`)];
  const warning = notice("critical", element("strong", "", "This finding is part of a leak. "),
    "With an allow entry, egret stays silent the next time, also if that is a theft. Add one only if you are sure that this was intended.");
  const confirm = button("Show the allow entry", () => {
    isConfirmed = true;
    draw(finding, isInLeak);
  });
  return [keyed("warning", warning), isConfirmed ? copyable("If intended, allow", `- ${allow}`) : keyed("confirm", confirm)];
}

/** @param {Finding} finding @param {boolean} isInLeak */
function draw(finding, isInLeak) {
  const { level, incident, agent } = finding.egret;
  const title = withAttributes(element("h2", "", finding.rule.name), { id: "record-title" });
  redraw("record", [
    element("div", "incident-head", badge(level, level), title, button("Close", () => dialog.close())),
    element("p", "", finding.message),
    element("p", "pages", element("time", "", `${exactTime(finding["@timestamp"])} UTC`),
      link(urlOf("incidents", incident), "", "Its incident"), link(urlInRange("agents", agent), "", "Its agent")),
    advice(finding),
    keyed("allow", element("div", "allow", ...allowHint(finding, isInLeak))),
    copyable("Wireshark filter", wiresharkFilter(finding)),
    withAttributes(element("pre", "", JSON.stringify(finding, null, 2)), { tabindex: 0 }),
  ]);
}

/** @param {Finding} finding @param {boolean} isInLeak */
function open(finding, isInLeak) {
  [shown, isConfirmed] = [finding, false];
  draw(finding, isInLeak);
  if (!dialog.open) dialog.showModal();
}

/** @param {Finding} finding */
export function recordUrl(finding) {
  return urlWith({ record: finding.event.id, of: finding.egret.incident });
}

/** @param {Finding[]} findings those of the view */
export async function followRecordInUrl(findings) {
  const { record, of: incidentId } = currentRoute().parameters;
  if (!record) {
    shown = undefined;
    dialog.close();
  } else if (!shown || shown.event.id !== record) {
    /** @type {import("./types.js").WholeIncident} */
    const incident = await get(`incidents/${encodeURIComponent(incidentId)}`);
    const finding = [...findings, ...incident.findings].find(({ event }) => event.id === record);
    if (finding && currentRoute().parameters.record === record) open(finding, incident.verdict !== "none");
  }
}

dialog.addEventListener("close", () => {
  if (shown && !dialog.open) replaceUrl(urlWith({ record: "", of: "" }));
});
