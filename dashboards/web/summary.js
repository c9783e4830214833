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
  const { proved, secret, none } = counts.verdicts;
  const suspected = counts.verdicts.suspected - counts.parts_of_proved;
  const parts = [
    proved && count(proved, "proved leak"),
    secret && `${count(secret, "secret")} sent`,
    suspected && count(suspected, "suspected leak"),
    none && count(none, leaksIn(counts) ? "other incident" : "incident"),
  ];
  return withAttributes(element("p", "muted", parts.filter(Boolean).join(", ")), { id: "incident-summary" });
}

/**
 * What the sensor, or those of a console, could not see.
 * @param {Status} status
 */
export function blindSpots({ sensors, state, counters, losses, tls: own }) {
  const all = sensors ? sensors.flatMap(({ tls }) => tls || []) : [own];
  const connections = all.reduce((sum, tls) => sum + tls.connections, 0);
  const unread = connections - all.reduce((sum, tls) => sum + tls.read, 0);
  const doubtful = (sensors || []).filter(({ healthy }) => !healthy).length;
  return [
    state === "reading" && "The capture has not been read to its end.",
    sensors ? !sensors.length && "No sensor is known." : !counters.flows && "This run has seen no connection.",
    doubtful && `${count(doubtful, "sensor")} silent or unhealthy; see Sensors.`,
    unread && `${number(unread)} of ${count(connections, "TLS connection")} could not be read.`,
    !sensors && losses.length && "Some traffic was not seen or was cut at a limit; see Health.",
  ].filter(Boolean);
}

/**
 * Why a leak could have happened and not be listed.
 * @param {Counts} counts @param {Status} status
 */
function doubts({ store, levels }, status) {
  const grave = levels.high + levels.critical;
  return [
    grave && `${count(grave, "incident")} of level high or critical should be looked at.`,
    store.removed_findings && `${count(store.removed_findings, "finding")} could not be kept, for age or room.`,
    status.store.waiting && `${count(status.store.waiting, "finding")} must still be stored.`,
    ...blindSpots(status),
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
