// Shows the view that the URL names, and keeps it in step with the sensor.
import { agentView, agentsView } from "./agents.js";
import { Refusal, forgetToken, get, hasToken, setToken, takeTokenFromUrl } from "./api.js";
import { byId, heading, keyed, link, notice, redraw, withAttributes } from "./dom.js";
import { findingsView } from "./findings.js";
import { drawDisconnected, drawState, drawStatus, healthView } from "./health.js";
import { noteStep, restoreScroll } from "./history.js";
import { incidentView, incidentsView } from "./incidents.js";
import { followRecordInUrl } from "./record.js";
import { currentRoute, moveQueryIntoRoute, urlInRange } from "./route.js";
import { sensorsView } from "./sensors.js";
import { sharedView } from "./shared.js";

/** @typedef {import("./types.js").Page} Page */
/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./route.js").Route} Route */
/** @typedef {(route: Route, status: Status) => Promise<Page>} View */

const POLL_MILLISECONDS = 2000;
/** After so long without an answer the page says so, though it goes on waiting. */
const PATIENCE_MILLISECONDS = 4000;

/** @type {{name: string, title: string, list: View, one?: View}[]} */
const VIEWS = [
  { name: "incidents", title: "Incidents", list: incidentsView, one: incidentView },
  { name: "findings", title: "Findings", list: findingsView },
  { name: "agents", title: "Agents", list: agentsView, one: agentView },
  { name: "shared", title: "Shared", list: sharedView },
  { name: "sensors", title: "Sensors", list: sensorsView },
  { name: "health", title: "Health", list: healthView },
];

/** @type {Date | undefined} */
let lastAnswer;
/** The URL's part that the view on show was made for. */
let shownPlace = "";
let refreshes = 0;
let timer = 0;
let isConsole = false;

/**
 * A view or a page of it; its filters and an open record are not part of that.
 * @param {Route} route
 */
function placeOf({ view, id, parameters }) {
  return [view, id, parameters.before || parameters.offset].join(" ");
}

/** @param {Route} route */
function drawNavigation(route) {
  redraw("views", VIEWS.filter(({ name }) => isConsole || name !== "sensors").map(({ name, title }) =>
    keyed(name, withAttributes(link(urlInRange(name), "", title), { "aria-current": name === route.view ? "page" : "false" }))));
}

/** @param {string} title @param {string} reason @returns {Page} */
function failurePage(title, reason) {
  return { title, content: [heading(title), notice("critical", reason)] };
}

/** @param {Route} route @param {Status} status @returns {Promise<Page>} */
async function pageOf(route, status) {
  const view = VIEWS.find(({ name }) => name === route.view);
  const make = view && (route.id ? view.one : view.list);
  try {
    return make ? await make(route, status) : failurePage("Not found", "There is no such view.");
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 401) throw error;
    return failurePage(error.status === 404 ? "Not found" : "This cannot be shown", `egret says: ${error.message}.`);
  }
}

/** @param {Route} route @param {Page} page */
function show(route, page) {
  const hasMoved = shownPlace && shownPlace !== placeOf(route);
  const isSameView = shownPlace.startsWith(`${route.view} ${route.id} `);
  document.title = `${page.title} · egret`;
  if (!isSameView) redraw("view", []);
  redraw("view", page.content);
  restoreScroll(Boolean(hasMoved));
  if (hasMoved && !isSameView) byId("view").focus({ preventScroll: true });
  shownPlace = placeOf(route);
}

function askForToken() {
  const wasHidden = byId("login").hidden;
  redraw("view", []);
  redraw("source", []);
  byId("logout").hidden = true;
  drawState("Not logged in", "high", []);
  redraw("login-reason", [hasToken()
    ? "egret refused that token. It must be the one in EGRET_STATUS_TOKEN, or in the first line of status.token_file."
    : "This sensor needs its token: the one in EGRET_STATUS_TOKEN, or in the first line of status.token_file."]);
  byId("login").hidden = false;
  if (wasHidden) byId("token").focus();
}

/** A later refresh overtakes an earlier one, whose answers are then dropped. */
async function refresh() {
  const turn = ++refreshes;
  const route = currentRoute();
  clearTimeout(timer);
  drawNavigation(route);
  const watchdog = setTimeout(() => turn === refreshes && drawDisconnected(lastAnswer), PATIENCE_MILLISECONDS);
  try {
    /** @type {Status} */
    const status = await get("status");
    isConsole = status.state === "console";
    if (isConsole) status.sensors = await get("sensors");
    const page = await pageOf(route, status);
    if (turn !== refreshes) return;
    lastAnswer = new Date();
    byId("login").hidden = true;
    byId("logout").hidden = !hasToken();
    drawNavigation(route);
    drawStatus(status);
    show(route, page);
    followRecordInUrl(page.findings || []).catch(() => undefined); // the next refresh tries again
  } catch (error) {
    if (turn !== refreshes) return;
    if (error instanceof Refusal && error.status === 401) return askForToken();
    if (shownPlace !== placeOf(route)) show(route, { title: "Disconnected", content: [] });
    drawDisconnected(lastAnswer);
  } finally {
    clearTimeout(watchdog);
  }
  refreshLater();
}

function refreshLater() {
  timer = setTimeout(refresh, POLL_MILLISECONDS);
}

/** @param {string | null} from the hash before */
function follow(from) {
  if (takeTokenFromUrl() || moveQueryIntoRoute()) return;
  noteStep(from);
  refresh();
}

byId("login").addEventListener("submit", (event) => {
  const field = /** @type {HTMLInputElement} */ (byId("token"));
  event.preventDefault();
  setToken(field.value);
  field.value = "";
  refresh();
});
byId("logout").addEventListener("click", () => {
  forgetToken();
  refresh();
});
addEventListener("hashchange", ({ oldURL }) => follow(new URL(oldURL).hash));
addEventListener("stale", refresh);
follow(null);
