// The status, owner and notes of an incident.
import { post } from "./api.js";
import { badge, button, element, heading, keyed, notice, table, withAttributes } from "./dom.js";
import { dateAndTime } from "./format.js";

/** @typedef {import("./types.js").Incident} Incident */

/** @type {Record<string, string>} */
export const STATUSES = {
  open: "Open",
  investigating: "Investigating",
  confirmed: "Confirmed",
  expected: "Expected",
  "false-alarm": "False alarm",
};

/**
 * What has been entered and not saved, which outlives each redraw.
 * @type {{id: string, changes: Record<string, string>, failure?: string}}
 */
let draft = { id: "", changes: {} };

/** @param {Incident} incident */
export function triageBadge({ triage }) {
  return triage && badge("triage", STATUSES[triage.status] + (triage.owner ? `: ${triage.owner}` : ""));
}

/**
 * @param {string} title @param {string} name @param {string} saved
 * @param {HTMLInputElement | HTMLSelectElement} control
 */
function field(title, name, saved, control) {
  control.name = name;
  control.value = name in draft.changes ? draft.changes[name] : saved;
  control.oninput = (event) => (draft.changes[name] = /** @type {HTMLInputElement} */ (event.target).value);
  control.onchange = control.oninput;
  return keyed(name, element("label", name === "note" ? "grow" : "", title, control));
}

function saveDraft() {
  const saved = draft;
  if (!Object.keys(saved.changes).length) return;
  post(`incidents/${encodeURIComponent(saved.id)}/triage`, saved.changes)
    .then(() => Object.assign(saved, { changes: {}, failure: "" }), (error) => (saved.failure = error.message))
    .then(() => dispatchEvent(new Event("stale")));
}

/** @param {import("./types.js").WholeIncident} incident */
export function triageSection({ id, triage, can_triage: canTriage }) {
  if (draft.id !== id) draft = { id, changes: {} };
  const { status = "open", owner = "" } = triage || {};
  const history = triage ? triage.history : [];
  const options = Object.entries(STATUSES).map(([value, words]) => new Option(words, value));
  const form = element("div", "filters",
    field("Status", "status", status, element("select", "", ...options)),
    field("Owner", "owner", owner, element("input", "")),
    field("Add a note", "note", "", element("input", "")),
    withAttributes(button("Save", saveDraft), { id: "save-triage" }));
  const changes = table("triage-history", ["Time (UTC)", "Status", "Owner", "Note"], [...history].reverse().map((change) => [
    change.time,
    element("time", "", dateAndTime(change.time)),
    change.status && STATUSES[change.status],
    change.owner === "" ? "Nobody" : change.owner,
    change.note,
  ]));
  return withAttributes(element("section", "", heading("Triage"),
    canTriage ? form : element("p", "muted", "Triage needs a token: start egret with EGRET_STATUS_TOKEN or status.token_file."),
    draft.failure && notice("critical", `Not saved: ${draft.failure}`),
    changes && keyed("history", element("div", "card", changes))), { id: "triage" });
}
