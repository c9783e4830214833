// Asking the sensor, and the token with which to do so. The token is kept for this tab only.
import { decode, queryOf, replaceUrl } from "./route.js";

const TIMEOUT_MILLISECONDS = 30000;

/** The sensor answered, but not with what was asked for. */
export class Refusal extends Error {
  /** @param {number} status @param {string} reason */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export function hasToken() {
  return Boolean(sessionStorage.getItem("token"));
}

export function forgetToken() {
  sessionStorage.removeItem("token");
}

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token.trim());
}

/**
 * From #token=TOKEN, which is never sent anywhere, or from user:TOKEN@host. Takes it out of the URL,
 * and returns true if the page is loading again for that.
 */
export function takeTokenFromUrl() {
  const inHash = /[#?&]token=(.*)/.exec(location.hash);
  const { password } = new URL(document.URL);
  if (!inHash && !password) return false;
  setToken(decode(inHash ? inHash[1] : password));
  replaceUrl((inHash ? location.hash.slice(0, inHash.index) : location.hash) || (password ? "" : "#incidents"));
  return Boolean(password);
}

/**
 * A header holds bytes.
 * @param {string} text
 */
function asHeader(text) {
  return String.fromCharCode(...new TextEncoder().encode(text).filter((byte) => byte >= 32));
}

/** @param {string} path @param {import("./route.js").Parameters} parameters @param {string} [body] JSON to post */
export async function ask(path, parameters = {}, body = undefined) {
  const abort = new AbortController();
  const headers = new Headers({ "X-Requested-With": "dashboard" });
  if (hasToken()) headers.set("Authorization", `Bearer ${asHeader(sessionStorage.getItem("token") || "")}`);
  if (body) headers.set("Content-Type", "application/json");
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MILLISECONDS);
  try {
    const url = new URL(path + queryOf(parameters), location.origin + location.pathname);
    const response = await fetch(String(url), { method: body ? "POST" : "GET", body, headers, signal: abort.signal });
    if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
    return response;
  } finally {
    clearTimeout(timer);
  }
}

/** @param {string} path @param {import("./route.js").Parameters} parameters @returns {Promise<any>} */
export async function get(path, parameters = {}) {
  return (await ask(path, parameters)).json();
}

/** @param {string} path @param {object} value */
export function post(path, value) {
  return ask(path, {}, JSON.stringify(value));
}

/**
 * @param {string} path @param {import("./route.js").Parameters} parameters
 * @returns {Promise<{items: any[], next: string}>} `next` is the cursor of the rest, or empty
 */
export async function getPage(path, parameters) {
  const response = await ask(path, parameters);
  const next = /[?&]before=([\d-]+)/.exec(response.headers.get("Link") || "");
  return { items: await response.json(), next: next ? next[1] : "" };
}
