// A console's sensors. One that says nothing is never shown as quiet.
import { badge, element, heading, keyed, link, table } from "./dom.js";
import { count, dateAndTime, percent } from "./format.js";
import { urlInRange } from "./route.js";

/** @typedef {import("./types.js").Sensor} Sensor */
/** @typedef {import("./types.js").Status} Status */

/** @param {Sensor} sensor */
function state({ silent, healthy, state: doing }) {
  if (silent) return badge("critical", doing ? "Silent" : "Health unknown");
  return healthy ? badge("good", doing === "finished" ? "Capture read" : "Healthy") : badge("critical", "Unhealthy");
}

/** @param {Sensor} sensor */
function remarks({ silent, state: doing, problems = [], warnings = [] }) {
  const silence = doing
    ? "It has stopped announcing itself, so what its agents do is not known."
    : "It is known only by its findings. Sensors announce their health from 0.3.0 on.";
  return [...(silent ? [silence] : []), ...problems, ...warnings].join(" ");
}

/** @param {unknown} _ @param {Status} status @returns {Promise<import("./types.js").Page>} */
export async function sensorsView(_, { sensors = [] }) {
  const titles = ["Sensor", "State", "Version", "Last heard (UTC)", "Dropped", "TLS read", "Warnings"];
  const rows = table("sensor-table", titles, sensors.map((sensor) => {
    const { name, tls, packets = 0, dropped = 0 } = sensor;
    return [
      name,
      link(urlInRange("incidents", "", { sensor: name }), "", name),
      state(sensor),
      sensor.version,
      element("time", "", dateAndTime(sensor.last_seen)),
      tls ? percent(dropped, packets + dropped) : "Unknown",
      tls ? (tls.connections ? percent(tls.read, tls.connections) : "None seen") : "Unknown",
      remarks(sensor),
    ];
  }));
  return {
    title: "Sensors",
    content: [
      heading("Sensors", element("p", "muted", `${count(sensors.length, "sensor")}, those in trouble first`)),
      keyed("list", element("div", "card", rows || element("p", "empty", "No sensor has written to this Redis yet."))),
    ],
  };
}
