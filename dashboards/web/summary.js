// What can be said about leaks: how many there are, and if none, how far that can be trusted.
import { element, keyed, link, notice, withAttributes } from "./dom.js";
import { count, number } from "./format.js";
import { urlOf } from "./route.js";

/** @typedef {import("./types.js").IncidentCounts} Counts */
/** @typedef {import("./types.js").Status} Status */

/** @param {Counts} counts */
function leaksIn({ verdicts }) {
  return verdicts.proved + verdicts.secret + verdicts.suspected;
}

/** @param {Counts} counts */
export function summary(counts) {
  const { proved, secret, suspected, none } = counts.verdicts;
  const parts = [
    proved && count(proved, "proved leak"),
    secret && `${count(secret, "secret")} sent`,
    suspected && count(suspected, "suspected leak"),
    none && count(none, leaksIn(counts) ? "other incident" : "incident"),
  ];
  return withAttributes(element("p", "muted", parts.filter(Boolean).join(", ")), { id: "incident-summary" });
}

/**
 * Why a leak could have happened and not be listed.
 * @param {Counts} counts @param {Status} status
 */
function doubts({ store, levels }, status) {
  const grave = levels.high + levels.critical;
  const unread = status.tls.connections - status.tls.read;
  return [
    grave && `${count(grave, "incident")} of level high or critical should be looked at.`,
    store.removed_findings && `${count(store.removed_findings, "finding")} could not be kept, for age or room.`,
    status.store.waiting && `${count(status.store.waiting, "finding")} must still be stored.`,
    status.state === "reading" && "The capture has not been read to its end.",
    !status.counters.flows && "This run has seen no connection.",
    unread && `${number(unread)} of ${count(status.tls.connections, "TLS connection")} could not be read.`,
    status.losses.length && "Some traffic was not seen or was cut at a limit; see Health.",
    !status.store.on_disk && status.state === "live" && "Nothing is known from before this run.",
  ].filter(Boolean);
}

/**
 * It never gives an all-clear: at best, no leak was found in what was read.
 * @param {Counts} counts @param {Status} status @param {boolean} isFiltered
 */
export function assurance(counts, status, isFiltered) {
  const { leaks, removed_leak_findings: removed } = counts.store;
  const known = [
    leaks > 0 && !leaksIn(counts) && notice("critical", `${count(leaks, "leak")}, proved or suspected, outside this view. `,
      link(urlOf("incidents"), "", "Show all incidents")),
    removed > 0 && notice("medium", `${count(removed, "finding")} of a leak could not be kept, for age or room. See the sensor's output.`),
  ];
  const finding = status.store.failures
    ? "The state has failed in this run, so a leak may be missing from this list."
    : `No leak was found in what egret could read${isFiltered ? ", within this view" : ""}.`;
  const none = !leaksIn(counts) && !removed && notice("", [finding, ...doubts(counts, status)].join(" "));
  return keyed("assurance", withAttributes(element("div", "", ...known, none), { id: "assurance" }));
}
