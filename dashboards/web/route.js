// The URL says what is shown: #view, #view/id, and the view's parameters after a "?".

/** @typedef {Record<string, string>} Parameters */
/** @typedef {{view: string, id: string, parameters: Parameters}} Route */

/**
 * Takes text that is not encoded too, as people type it.
 * @param {string} text
 */
export function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch (error) {
    return text;
  }
}

/** @param {Parameters} parameters leaves out the empty ones */
export function queryOf(parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return query && `?${query}`;
}

/** @returns {Route} */
export function currentRoute() {
  const [, view, id, query] = /** @type {string[]} */ (/^#?([^/?]*)\/?([^?]*)(.*)/.exec(location.hash));
  return { view: view || "incidents", id: decode(id), parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} view @param {string} id @param {Parameters} parameters */
export function urlOf(view, id = "", parameters = {}) {
  return `#${view}${id && `/${encodeURIComponent(id)}`}${queryOf(parameters)}`;
}

/**
 * The present view with some parameters changed.
 * @param {Parameters} changes
 */
export function urlWith(changes) {
  const { view, id, parameters } = currentRoute();
  return urlOf(view, id, { ...parameters, ...changes });
}

/**
 * Another view, for the same range of time and the same sensor.
 * @param {string} view @param {string} id @param {Parameters} parameters
 */
export function urlInRange(view, id = "", parameters = {}) {
  const { last, since, until, sensor } = currentRoute().parameters;
  return urlOf(view, id, { last, since, until, sensor, ...parameters });
}

/**
 * Without a new step in the history.
 * @param {string} hash
 */
export function replaceUrl(hash) {
  location.replace(location.origin + location.pathname + hash);
}

/** Filters before the "#" mean the findings. True if the page is loading again. */
export function moveQueryIntoRoute() {
  if (location.search) replaceUrl(`#findings${location.search}`);
  return Boolean(location.search);
}
