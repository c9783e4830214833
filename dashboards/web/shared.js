// Which inside data reaches which provider.
import { get } from "./api.js";
import { filters, offsetFoot, range, rangeControls, sensorChoice } from "./controls.js";
import { element, heading, link, notice, table } from "./dom.js";
import { dateAndTime } from "./format.js";
import { urlOf } from "./route.js";
import { blindSpots } from "./summary.js";

const PAGE = 50;
export const NOTHING_SHARED = "No inside content has been seen going to a model API or an allowed receiver.";

/** @param {import("./types.js").Sharing[]} shared */
export function sharedTable(shared) {
  return table("shared-table", ["Receiver", "Read from", "Agent", "Last recorded (UTC)"], shared.map((each) => [
    `${each.agent_id} ${each.receiver} ${each.origin} ${each.origin_path}`,
    element("strong", "", each.receiver),
    element("code", "", each.origin + (each.origin_path || "")),
    link(urlOf("agents", each.agent_id), "", each.agent_name || each.agent_id),
    element("time", "", dateAndTime(each.time)),
  ]));
}

/** @param {import("./route.js").Route} route @param {import("./types.js").Status} status @returns {Promise<import("./types.js").Page>} */
export async function sharedView({ parameters: { offset, agent_id, sensor } }, status) {
  /** @type {import("./types.js").Shared} */
  const { shared, shared_count: total } = await get("shared", { offset, agent_id, sensor, ...range(), limit: String(PAGE) });
  const limits = [...blindSpots(status), ...(status.sensors ? ["A console has only the first document from each host in an hour; its sensor lists all."] : [])];
  return {
    title: "Shared",
    content: [
      heading("Shared with providers", element("p", "muted", `Inside content that went to a sanctioned receiver${agent_id ? `, from ${agent_id}` : ""}`)),
      filters(sensorChoice(status), ...rangeControls()),
      limits.length > 0 && notice("medium", `More may have been shared. ${limits.join(" ")}`),
      element("div", "card", sharedTable(shared), offsetFoot(shared.length, total, NOTHING_SHARED)),
    ],
  };
}
