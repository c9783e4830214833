// Display filters. They go by addresses and times, which are the same in the sensor's input and in an
// incident's own file; frame numbers are not.

/** @typedef {import("./types.js").Finding} Finding */

/** @param {string} ip */
function address(ip) {
  return `${ip.includes(":") ? "ipv6" : "ip"}.addr == ${ip}`;
}

/**
 * The packet of that microsecond.
 * @param {string | undefined} time
 */
function packetAt(time) {
  const parts = /^(.*)\.(\d{6})Z$/.exec(time || "");
  const second = parts && `${Date.parse(`${parts[1]}Z`) / 1000}.${parts[2]}`;
  return second && `frame.time_epoch >= ${second} && frame.time_epoch <= ${second}999`;
}

/**
 * Repeats and pieces come from ever new ports, so only the peer's is named.
 * @param {Finding} finding
 */
function clausesOf({ source, destination, network: { transport }, egret: { trigger, chain } }) {
  const isPing = transport.includes("icmp");
  const ping = source.ip.includes(":") ? "icmpv6" : "icmp";
  const service = isPing ? ping : `${transport === "udp" ? "udp" : "tcp"}.port == ${destination.port}`;
  const origin = chain && /^\[?([\d.]+|[\da-f]*:[\da-f:.]+)\]?:(\d+)$/.exec(chain.origin);
  return [
    `${address(source.ip)} && ${address(destination.ip)} && ${service}`,
    origin ? `${address(source.ip)} && ${address(origin[1])} && tcp.port == ${origin[2]}` : chain && packetAt(chain.origin_time),
    trigger && packetAt(trigger.time),
  ];
}

/** @param {Finding[]} findings */
export function wiresharkFilter(...findings) {
  return [...new Set(findings.flatMap(clausesOf))].filter(Boolean).map((clause) => `(${clause})`).join(" || ");
}
