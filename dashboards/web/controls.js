// Filters and paging. Each control changes the URL, and the view follows from that.
import { element, keyed, link, typedIn, withAttributes } from "./dom.js";
import { number } from "./format.js";
import { changeUrl } from "./history.js";
import { currentRoute, urlWith } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./route.js").Parameters} Parameters */

const TYPING_MILLISECONDS = 250;
const FIRST_PAGE = { before: "", offset: "" };

/** @type {Record<string, [title: string, hours: number]>} */
const RANGES = {
  "1h": ["Last hour", 1],
  "24h": ["Last 24 hours", 24],
  "7d": ["Last 7 days", 168],
  "30d": ["Last 30 days", 720],
};

/** @param {string} name */
function valueOf(name) {
  return currentRoute().parameters[name] || "";
}

/** @param {Event} event */
function entered(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}

/**
 * @param {string} title @param {string} name @param {string[][]} choices each a value and its words
 * @param {Parameters} cleared other parameters that a choice sets
 */
export function choice(title, name, choices, cleared = {}) {
  const isListed = choices.some(([value]) => value === valueOf(name));
  const options = [...choices, ...(isListed ? [] : [[valueOf(name), valueOf(name)]])];
  const select = element("select", "", ...options.map(([value, words]) => keyed(value, new Option(words, value))));
  select.name = name;
  select.value = valueOf(name);
  select.onchange = (event) => (location.hash = urlWith({ ...FIRST_PAGE, ...cleared, [name]: entered(event) }));
  return keyed(name, element("label", "", title, select));
}

export function levelChoice() {
  return choice("Level", "level", [["", "All"], ["medium", "Medium and above"], ["high", "High and above"], ["critical", "Critical"]]);
}

/**
 * Only a console has more than one.
 * @param {import("./types.js").Status} status
 */
export function sensorChoice({ sensors }) {
  const names = (sensors || []).map(({ name }) => name).sort();
  return sensors && choice("Sensor", "sensor", [["", "All"], ...names.map((name) => [name, name])]);
}

let typingTimer = 0;

/**
 * A field that applies itself at a pause in the typing. Only its first text is a step in the history.
 * @param {string} name @param {Record<string, string>} attributes @param {string} value
 * @param {(text: string) => Parameters} changesOf
 */
function field(name, attributes, value, changesOf) {
  const input = withAttributes(element("input", ""), { name, ...attributes });
  input.value = value;
  input.oninput = (event) => {
    const typed = /** @type {HTMLInputElement} */ (event.target);
    typedIn.add(typed);
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => {
      if (!typed.isConnected || typed.validity.badInput) return;
      const url = urlWith({ ...FIRST_PAGE, ...changesOf(typed.value) });
      if (valueOf(name)) changeUrl(url);
      else location.hash = url;
      typedIn.clear();
    }, TYPING_MILLISECONDS);
  };
  // Half a date sets no filter, so it must not stay on show.
  input.onblur = (event) => {
    const left = /** @type {HTMLInputElement} */ (event.target);
    if (!left.validity.badInput) return;
    typedIn.delete(left);
    left.value = "";
    dispatchEvent(new Event("stale"));
  };
  return input;
}

/** @param {string} placeholder */
export function searchField(placeholder) {
  const input = field("q", { type: "search", placeholder, maxlength: "100" }, valueOf("q"), (q) => ({ q }));
  return keyed("q", element("label", "grow", "Search", input));
}

/** @param {string} title @param {string} name */
function timeField(title, name) {
  const time = valueOf("last") in RANGES ? "" : valueOf(name).replace(/Z$/, "");
  const value = (time.length === "2026-02-25".length ? `${time}T00:00` : time).slice(0, 23);
  const input = field(name, { type: "datetime-local", step: "1", max: "9999-12-31T23:59" }, value,
    (typed) => ({ last: "", [name]: typed && `${typed}${typed.length === "2026-02-25T06:13".length ? ":00" : ""}Z` }));
  return keyed(name, element("label", "", title, input));
}

export function rangeControls() {
  const ranges = Object.entries(RANGES).map(([value, [title]]) => [value, title]);
  const unset = valueOf("since") || valueOf("until") ? "As given" : "All time";
  return [
    choice("Time", "last", [["", unset], ...ranges], { since: "", until: "" }),
    timeField("From (UTC)", "since"),
    timeField("Until (UTC)", "until"),
  ];
}

/** The URL's range of time, as the server takes it. */
export function range() {
  const [, hours] = RANGES[valueOf("last")] || [];
  if (hours) return { since: new Date(Date.now() - hours * 3600e3).toISOString(), until: "" };
  return { since: valueOf("since"), until: valueOf("until") };
}

/** @param {Child[]} controls */
export function filters(...controls) {
  return withAttributes(element("div", "filters", ...controls), { id: "filters", role: "search" });
}

/** @param {string} words @param {Child[]} links */
function foot(words, ...links) {
  const count = withAttributes(element("p", "muted", words), { id: "row-count" });
  return keyed("foot", element("div", "table-foot", count, element("p", "pages", ...links)));
}

/** @param {string} words @param {string} next the cursor of the next page, or empty */
export function cursorFoot(words, next) {
  return foot(words,
    valueOf("before") && keyed("first", link(urlWith(FIRST_PAGE), "", "First page")),
    next && keyed("next", link(urlWith({ before: next }), "", "Next page")));
}

/** @param {number} shown @param {number} total @param {string} none what to say if there are none */
export function offsetFoot(shown, total, none) {
  const offset = Number(valueOf("offset"));
  const words = shown ? `Showing ${number(offset + 1)} to ${number(offset + shown)} of ${number(total)}.` : "No more.";
  return foot(total ? words : none,
    offset > 0 && keyed("first", link(urlWith(FIRST_PAGE), "", "First page")),
    offset + shown < total && keyed("next", link(urlWith({ offset: String(offset + shown) }), "", "Next page")));
}
