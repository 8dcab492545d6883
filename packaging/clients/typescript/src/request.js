import { randomUUID } from "node:crypto";
import { reads, secrets, writes } from "./operations.js";

/** @type {Record<string, number>} */
const units = { d: 864e5, h: 36e5, ms: 1, m: 6e4, s: 1e3, us: 1e-3, µs: 1e-3, ns: 1e-6, "": 1e3 };
const part = new RegExp(`(\\d+\\.?\\d*|\\.\\d+)(${Object.keys(units).join("|")})`, "g");
const longestWait = 864e5;

/** Node runs a timer at once if it is any longer. */
export const longestTimer = 2 ** 31 - 1;

/**
 * Reads a duration. A malformed one is left for the member to refuse.
 * @param {unknown} duration
 */
export function milliseconds(duration) {
  if (typeof duration !== "string" && typeof duration !== "number") return 0;
  if (!Number.isNaN(Number(duration))) return Math.max(0, Number(duration) * 1000);
  return [...String(duration).toLowerCase().matchAll(part)].reduce((sum, [, number, unit]) => sum + Number(number) * units[unit], 0);
}

/** One call, over all its attempts. The input is encoded once, so that every attempt sends the same. */
export class Request {
  /**
   * @param {string} operation
   * @param {{ request_id?: unknown, wait?: unknown, token_hash?: unknown, dry_run?: unknown }} input
   * @param {boolean} addId
   */
  constructor(operation, input, addId) {
    this.operation = operation;
    this.reads = reads.has(operation);
    // With either of these fields, the node makes no secret.
    this.secret = input.token_hash || input.dry_run ? undefined : secrets.get(operation);
    this.id = input.request_id ?? (addId && writes.has(operation) ? randomUUID() : undefined);
    this.repeatable = this.reads || Boolean(this.id);
    this.began = performance.now();
    this.wait = Math.min(milliseconds(input.wait), longestWait);
    this.body = JSON.stringify({ ...input, request_id: this.id });
  }

  /** Asks only for what is left of the wait. */
  bodyForRetry() {
    if (!this.wait) return this.body;
    const left = Math.max(this.began + this.wait - performance.now(), 0);
    return JSON.stringify({ ...JSON.parse(this.body), wait: Math.round(left) / 1000 });
  }
}
