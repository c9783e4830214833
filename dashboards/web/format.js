/** @param {number} value */
export function number(value) {
  return Math.round(value).toLocaleString("en-US");
}

/** @param {number} value @param {string} noun */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return power ? `${(bytes / 1000 ** power).toFixed(1)} ${"kMGT"[power - 1]}B` : `${number(bytes)} B`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.1 ? "<0.1%" : `${Number(share.toFixed(1))}%`;
}

/** @param {string} timestamp */
export function exactTime(timestamp) {
  return `${timestamp.slice(0, 10)} ${timestamp.slice(11, 23)}`;
}

/** @param {string} timestamp */
export function dateAndTime(timestamp) {
  return `${timestamp.slice(0, 10)} ${timestamp.slice(11, 19)}`;
}

/** @param {string} host @param {number} port */
export function hostAndPort(host, port) {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}
