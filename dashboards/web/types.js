/**
 * What the server sends, as far as the page reads it.
 *
 * @typedef {"low" | "medium" | "high" | "critical"} Level
 * @typedef {{origin: string, origin_path?: string, origin_frame: number, origin_time: string,
 *   encoding?: string[], carrier?: string, bytes?: number, total_bytes?: number,
 *   evidence?: string, reason?: string, other_origins?: string[], origin_name?: string, origin_tool?: string,
 *   origin_is_model?: boolean, recipient?: string, link_host?: string, planted_by?: string, planted_frame?: number,
 *   carried_out?: boolean, inferred: boolean}} Chain
 * @typedef {{kind: string, from?: string, frame?: number, time?: string}} Trigger
 * @typedef {{"@timestamp": string, message: string, event: {id: string},
 *   rule: {id: string, name: string}, source: {ip: string, port: number},
 *   destination: {ip: string, port: number, domain?: string}, network: {transport: string},
 *   http?: {request?: {method: string}}, url?: {path?: string, query?: string},
 *   dns?: {question: {name: string}}, process?: {pid: number, name: string},
 *   observer: {name: string, ingress?: object}, gen_ai?: {tool: {name: string}},
 *   egret: {level: Level, incident: string, agent: string, secret?: {kind: string},
 *     encoding?: string[], carrier?: string, target: string, frame: number, file?: string, advice?: string,
 *     allow?: string, repeats?: number, first_event?: string, chain?: Chain,
 *     trigger?: Trigger}}} Finding
 * @typedef {{kind: string, ip?: string, port: number, name?: string, count: number,
 *   allowed?: boolean, last_seen: string}} Target
 * @typedef {"none" | "suspected" | "secret" | "proved"} Verdict
 * @typedef {{origin?: string, origin_path?: string, receiver: string, address?: string, through?: string,
 *   bytes?: number, count: number}} Send
 * @typedef {{status: string, owner?: string,
 *   history: {time: string, status?: string, owner?: string, note?: string}[]}} Triage
 * @typedef {{name: string, version?: string, state?: string, last_seen: string, healthy: boolean, silent: boolean,
 *   problems?: string[], warnings?: string[], packets?: number, dropped?: number,
 *   tls?: {connections: number, read: number}}} Sensor
 * @typedef {{id: string, agent: string, agent_name?: string, sensor?: string, sends?: Send[],
 *   send_count?: number, part_of?: string, triage?: Triage, verdict: Verdict, level: Level,
 *   start: string, end: string, finding_count: number, gravest: Finding}} Incident
 * @typedef {Incident & {findings: Finding[], capture: boolean, capture_on?: string,
 *   can_triage: boolean}} WholeIncident
 * @typedef {{total: number, parts_of_proved: number, verdicts: Record<Verdict, number>, levels: Record<Level, number>,
 *   store: {leaks: number, findings: number, removed_findings: number,
 *     removed_leak_findings: number}}} IncidentCounts
 * @typedef {{total: number, partial: boolean, removed: number, start: string, step_seconds: number,
 *   levels: Record<Level, number[]>, rules: string[]}} FindingCounts
 * @typedef {{agent: string, host: string, program?: string, reason: string, remedy: string, count: number}} Closed
 * @typedef {{connections: number, read: number, unread: {reason: string, count: number}[], closed?: Closed[]}} Tls
 * @typedef {{id: string, name?: string, sensor?: string, ip: string, last_seen: string, verdict?: Verdict,
 *   level?: Level}} Agent
 * @typedef {{shared: Sharing[], shared_count: number}} Shared
 * @typedef {Agent & Shared & {targets: Target[], documents: (Target & {path: string})[],
 *   inside_count: number, outside_count: number,
 *   tls: Tls, tools: CallUse[], tool_count: number, recipients: CallUse[], recipient_count: number}} Profile
 * @typedef {{name: string, tool?: string, count: number, planted?: boolean, last_seen: string}} CallUse
 * @typedef {{connected: boolean, error?: string, warning?: string, delivered: number, waiting: number, shed: number,
 *   spool?: {findings: number, bytes: number}}} Delivery
 * @typedef {{name: string, version: string, state: string, sources: string[], healthy: boolean,
 *   uptime_seconds: number, problems: string[], warnings: string[],
 *   findings: Record<Level, number>, now: Record<string, number>,
 *   counters: Record<string, number>, losses: {meaning: string, count: number}[],
 *   tls: Tls, store: {on_disk: boolean, waiting: number, failures: number}, redis?: Delivery,
 *   syslog?: Delivery, webhook?: Delivery, console?: Record<string, number>,
 *   sensors?: Sensor[]}} Status
 * @typedef {{agent_id: string, agent_name?: string, origin: string, origin_path?: string,
 *   receiver: string, time: string}} Sharing
 *
 * What a view gives to be shown: `findings` are those whose record can be opened from it.
 * @typedef {{title: string, content: import("./dom.js").Child[], findings?: Finding[]}} Page
 */

/** @type {Level[]} */
export const LEVELS = ["low", "medium", "high", "critical"];
