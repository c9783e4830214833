/**
 * What the server sends, as far as the page reads it.
 *
 * @typedef {"low" | "medium" | "high" | "critical"} Level
 * @typedef {{origin: string, origin_path?: string, origin_frame: number, origin_time: string,
 *   encoding?: string[], carrier?: string, bytes?: number, total_bytes?: number,
 *   evidence?: string, other_origins?: string[], inferred: boolean}} Chain
 * @typedef {{kind: string, from?: string, frame?: number, time?: string}} Trigger
 * @typedef {{"@timestamp": string, message: string, event: {id: string},
 *   rule: {id: string, name: string}, source: {ip: string, port: number},
 *   destination: {ip: string, port: number, domain?: string}, network: {transport: string},
 *   http?: {request?: {method: string}}, url?: {path?: string, query?: string},
 *   dns?: {question: {name: string}}, process?: {pid: number, name: string},
 *   observer: {ingress?: object},
 *   egret: {level: Level, target: string, frame: number, file?: string, advice?: string,
 *     allow?: string, repeats?: number, first_event?: string, chain?: Chain,
 *     trigger?: Trigger}}} Finding
 * @typedef {{kind: string, ip?: string, port: number, name?: string, count: number,
 *   allowed?: boolean}} Target
 * @typedef {{ip: string, targets: Target[], inside_count: number, outside_count: number}} Agent
 * @typedef {{connected: boolean, error?: string, warning?: string, delivered: number, waiting: number, shed: number,
 *   spool?: {findings: number, bytes: number}}} Delivery
 * @typedef {{name: string, version: string, state: string, sources: string[], healthy: boolean,
 *   uptime_seconds: number, problems: string[], warnings: string[],
 *   findings: Record<Level, number>, now: Record<string, number>,
 *   counters: Record<string, number>, losses: {meaning: string, count: number}[],
 *   tls: {connections: number, read: number, unread: {reason: string, count: number}[]},
 *   shared: Sharing[], shared_count: number, redis?: Delivery, syslog?: Delivery}} Status
 * @typedef {{agent: string, origin: string, origin_path?: string, receiver: string, time: string}} Sharing
 */

/** @type {Level[]} */
export const LEVELS = ["low", "medium", "high", "critical"];
