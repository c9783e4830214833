// Polls the sensor, and keeps the sections in step with it.
import { drawAgents } from "./agents.js";
import { byId } from "./dom.js";
import { download, drawFindings, setFilters, takeFiltersFromForm } from "./findings.js";
import { drawDisconnected, drawHealth } from "./health.js";
import { drawIncidents } from "./incidents.js";
import { drawShared } from "./shared.js";

/** @typedef {import("./types.js").Status} Status */

const POLL_MILLISECONDS = 2000;
const TIMEOUT_MILLISECONDS = 8000;
const MOST_LISTED = 5000;
const INCIDENT_PAGE = 3;
const ROW_PAGE = 25;

const view = { incidents: INCIDENT_PAGE, rows: ROW_PAGE };
/** @type {import("./types.js").Finding[]} */
let findings = [];
/** @type {import("./types.js").Agent[]} */
let agents = [];
let hasMoreAgents = false;
/** @type {{status: Status, at: Date} | undefined} */
let latest;

/** @param {string} path @returns {Promise<{body: any, next: string | undefined}>} `next` is the next page's query */
async function get(path) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MILLISECONDS);
  try {
    // From `location`, which unlike the document's own URL never holds a password; fetch refuses one.
    const response = await fetch(new URL(path, location.origin + location.pathname), { signal: abort.signal });
    if (!response.ok) throw new Error(`${path}: ${response.status}`);
    const next = /(\?[^>]*)>; rel="next"/.exec(response.headers.get("Link") || "");
    return { body: await response.json(), next: next ? next[1] : undefined };
  } finally {
    clearTimeout(timer);
  }
}

/** @param {string} route @returns {Promise<{items: any[], isCut: boolean}>} */
async function getPages(route) {
  const items = [];
  /** @type {string | undefined} */
  let query = `?limit=${MOST_LISTED}`;
  while (query && items.length < MOST_LISTED) {
    /** @type {{body: any[], next: string | undefined}} */
    const page = await get(route + query);
    items.push(...page.body);
    query = page.next;
  }
  return { items, isCut: Boolean(query) };
}

/** @param {string} ip */
function selectAgent(ip) {
  setFilters({ agent: ip });
  draw();
  byId("findings").scrollIntoView();
}

function draw() {
  if (!latest) return;
  drawIncidents(findings, view.incidents);
  drawFindings(findings, latest.status.findings, view.rows);
  drawShared(latest.status);
  drawAgents(agents, hasMoreAgents, findings, selectAgent);
}

/** @param {Status} status */
function ratesSinceLatest(status) {
  if (!latest || status.uptime_seconds < latest.status.uptime_seconds) return undefined;
  const seconds = (Date.now() - latest.at.getTime()) / 1000;
  const before = latest.status.counters;
  return {
    packets: (status.counters.packets - before.packets) / seconds,
    bytes: (status.counters.captured_bytes - before.captured_bytes) / seconds,
  };
}

/** A finding is counted a moment before it is listed, so the list is fetched once more afterwards. */
let fetchesDue = 1;

async function refresh() {
  /** @type {Status} */
  const status = (await get("status")).body;
  const rates = ratesSinceLatest(status);
  if (!rates || !latest || JSON.stringify(status.findings) !== JSON.stringify(latest.status.findings)) fetchesDue = 2;
  if (fetchesDue > 0) {
    fetchesDue -= 1;
    findings = (await getPages("findings")).items;
    findings.sort((a, b) => b["@timestamp"].localeCompare(a["@timestamp"]));
  }
  ({ items: agents, isCut: hasMoreAgents } = await getPages("agents"));
  remember(status);
  drawHealth(status, rates);
  draw();
}

/** @param {Status} status */
function remember(status) {
  latest = { status, at: new Date() };
}

async function poll() {
  try {
    await refresh();
  } catch (error) {
    drawDisconnected(latest && latest.at);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

/** @param {string} id @param {string} event @param {() => void} change */
function on(id, event, change) {
  byId(id).addEventListener(event, () => {
    change();
    draw();
  });
}

on("filters", "input", takeFiltersFromForm);
on("filters", "change", takeFiltersFromForm);
on("more-incidents", "click", () => (view.incidents *= 3));
on("more-rows", "click", () => (view.rows *= 3));
on("download", "click", () => download(findings));
byId("filters").addEventListener("submit", (event) => event.preventDefault());
poll();
