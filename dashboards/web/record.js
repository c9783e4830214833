// One finding in full, in a dialog. It is open while the URL names it, so Back closes it.
import { Refusal, get } from "./api.js";
import { badge, button, byId, copyable, element, keyed, link, notice, redraw, withAttributes } from "./dom.js";
import { exactTime } from "./format.js";
import { changeUrl } from "./history.js";
import { currentRoute, urlInRange, urlOf, urlWith } from "./route.js";
import { wiresharkFilter } from "./wireshark.js";

/** @typedef {import("./types.js").Finding} Finding */
/** @typedef {import("./types.js").WholeIncident} Incident */

/** @param {Finding} finding */
export function advice(finding) {
  const text = finding.egret.advice;
  return text && element("p", "", element("strong", "", "What to do: "), text);
}

const dialog = /** @type {HTMLDialogElement} */ (byId("record"));

/** The id of the record on show, which stays although its list moves on. */
let shown = "";
let isConfirmed = false;

/**
 * Why what the finding shows may well be an attack; empty if nothing says so.
 * @param {Finding} finding @param {Incident} incident
 */
function signOfAttack(finding, { verdict, findings }) {
  if (verdict !== "none") return "This finding is part of a leak. ";
  return [finding, ...findings].some(({ egret }) => egret.trigger) ? "Something from outside led the agent to this. " : "";
}

/** @param {Finding} finding @param {Incident} incident */
function allowHint(finding, incident) {
  const { allow } = finding.egret;
  const sign = signOfAttack(finding, incident);
  if (!allow) return [];
  if (!sign) return [copyable("If expected, allow", `- ${allow}`)];
  const warning = notice("critical", element("strong", "", sign),
    "With an allow entry, egret stays silent the next time, also if that is a theft. Add one only if you are sure that this was intended.");
  const confirm = button("Show the allow entry", () => {
    isConfirmed = true;
    draw(finding, incident);
  });
  return [keyed("warning", warning), isConfirmed ? copyable("If intended, allow", `- ${allow}`) : keyed("confirm", confirm)];
}

/** @param {string} title @param {import("./dom.js").Child} mark */
function head(title, mark) {
  return element("div", "incident-head", mark, withAttributes(element("h2", "", title), { id: "record-title" }),
    button("Close", () => dialog.close()));
}

/** @param {Finding} finding @param {Incident} incident */
function draw(finding, incident) {
  const { level } = finding.egret;
  redraw("record", [
    head(finding.rule.name, badge(level, level)),
    element("p", "", finding.message),
    element("p", "pages", element("time", "", `${exactTime(finding["@timestamp"])} UTC`),
      link(urlOf("incidents", incident.id), "", "Its incident"), link(urlInRange("agents", incident.agent), "", "Its agent")),
    advice(finding),
    keyed("allow", element("div", "allow", ...allowHint(finding, incident))),
    copyable("Wireshark filter", wiresharkFilter(finding)),
    withAttributes(element("pre", "", JSON.stringify(finding, null, 2)), { tabindex: 0 }),
  ]);
}

/** @param {Finding} finding */
export function recordUrl({ event, egret, observer }) {
  return urlWith({ record: event.id, of: egret.incident, on: observer.name });
}

/** @param {string} id @param {string} sensor @returns {Promise<Incident | undefined>} */
async function findIncident(id, sensor) {
  try {
    return await get(`incidents/${encodeURIComponent(id)}`, { sensor });
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  }
}

/** @param {Finding[]} findings those of the view @param {Incident | undefined} incident */
function open(findings, incident) {
  const { record, on: sensor } = currentRoute().parameters;
  const isIt = (/** @type {Finding} */ { event, observer }) => event.id === record && (!sensor || observer.name === sensor);
  const finding = incident && [...findings, ...incident.findings].find(isIt);
  [shown, isConfirmed] = [record, false];
  if (incident && finding) draw(finding, incident);
  else redraw("record", [head("Not found", false), notice("medium", "This finding is not here. It may have been removed, for age or room.")]);
  if (!dialog.open) dialog.showModal();
}

/** @param {Finding[]} findings those of the view */
export async function followRecordInUrl(findings) {
  const { record, of: incidentId, on: sensor } = currentRoute().parameters;
  if (!record) {
    shown = "";
    dialog.close();
  } else if (shown !== record) {
    const incident = await findIncident(incidentId, sensor);
    if (currentRoute().parameters.record === record) open(findings, incident);
  }
}

dialog.addEventListener("close", () => {
  if (shown && !dialog.open) changeUrl(urlWith({ record: "", of: "", on: "" }));
});
