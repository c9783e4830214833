// Which inside data reaches which provider.
import { byId, element, redraw } from "./dom.js";
import { count, timeOfDay } from "./format.js";

/** @typedef {import("./types.js").Sharing} Sharing */

/** @param {Sharing} sharing */
function row({ agent, origin, origin_path: path, receiver, time }) {
  return element("tr", "",
    element("td", "", element("strong", "", receiver)),
    element("td", "", element("code", "", origin + (path || ""))),
    element("td", "", agent),
    element("td", "", `${time.slice(0, 10)} ${timeOfDay(time)}`));
}

/** @param {import("./types.js").Status} status */
export function drawShared({ shared, shared_count: total }) {
  const receivers = new Set(shared.map(({ receiver }) => receiver));
  const cut = total > shared.length ? `; the latest ${shared.length} of ${total} are shown` : "";
  const sorted = [...shared].sort((a, b) => a.receiver.localeCompare(b.receiver) || a.origin.localeCompare(b.origin));
  byId("shared-summary").textContent = total ? count(receivers.size, "receiver") + cut : "";
  byId("shared-table").hidden = !total;
  byId("shared-empty").hidden = total > 0;
  redraw("shared-rows", sorted, () => sorted.map(row));
}
