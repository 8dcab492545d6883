// Goes round the members, and repeats a call only where that is safe. The rules are those of the Go client.
import { setTimeout as sleep } from "node:timers/promises";
import * as errors from "./errors.js";

/** @import { Answer, Member, Silence } from "./member.js" */
/** @import { Request } from "./request.js" */
/** @import { CallOptions } from "./types.js" */

// Where a call has no timeout, these two count from the end of its wait.
export const retryFor = 15_000;
const answerTimeout = 120_000;

const firstPause = 50;
const longestPause = 1000;
const maxDoubt = 30 * 60_000; // This keeps a repeated write well inside the hour for which its id is remembered.

const byKind = new Map(Object.values(errors).map((type) => [new type("").kind, type]));

/**
 * How an attempt failed. It is unsent if there was no connection, declined if the member did not apply it,
 * lost if the member may have, and hopeless if it was not sent and the configuration is at fault.
 * @typedef {{ ending: "refused" | "unsent" | "declined" | "lost" | "hopeless", error: errors.FolkmootError }} Failure
 */

/**
 * @param {string} url
 * @param {Answer} answer
 * @returns {{ result: Record<string, unknown> } | Failure}
 */
function decode(url, { status, body }) {
  let parsed;
  try {
    parsed = JSON.parse(body);
  } catch {
    // It is judged by its status.
  }
  if (status === 200 && parsed && body.trimStart().startsWith("{")) return { result: parsed };
  const { kind, message } = parsed?.error ?? {};
  if (typeof kind === "string" && typeof message === "string") {
    const error = Object.assign(new (byKind.get(kind) ?? errors.FolkmootError)(message), { kind });
    return { ending: kind === "unavailable" ? "declined" : kind === "unknown" ? "lost" : "refused", error };
  }
  if (body.includes("HTTP request to an HTTPS server")) {
    return { ending: "refused", error: new errors.InvalidError(`${url} speaks TLS; start its URL with https://`) };
  }
  if (status >= 500) {
    // This is a proxy's, which may have passed the call on.
    return { ending: "lost", error: new errors.UnknownError(`${url} answered ${status}, so the call may have been applied`) };
  }
  const error = new errors.InvalidError(`${url} answered ${status}, but not as a Folkmoot node does; check the URL`);
  return { ending: "refused", error };
}

/** What the failed attempts of one call have shown. */
class History {
  #request;
  #telling = "";
  #doubt = ""; // This is the first failure after which a write may have been applied.
  #doubtSince = 0;

  /** @param {Request} request */
  constructor(request) {
    this.#request = request;
  }

  /** @param {Failure} failure */
  add({ ending, error }) {
    if (ending !== "unsent" || !this.#telling) this.#telling = error.message;
    if (ending === "lost" && !this.#request.reads && !this.#doubt) {
      this.#doubt = error.message;
      this.#doubtSince = Date.now(); // The wall clock runs on while a laptop sleeps.
    }
  }

  allowsRetry() {
    return !this.#doubt || (this.#request.repeatable && Date.now() - this.#doubtSince < maxDoubt);
  }

  /**
   * Rights are checked before the id is looked up, so their refusal says nothing of an earlier attempt.
   * @param {errors.FolkmootError} refusal
   */
  judge(refusal) {
    if (!this.#doubt || (refusal.kind !== "unauthenticated" && refusal.kind !== "denied")) return refusal;
    return new errors.UnknownError(`the call may have been applied: its answer was lost, and the retry was refused (${refusal.message})`);
  }

  /** Returns the error of a call that no member decided. Once a write is in doubt, it stays so. */
  verdict() {
    if (!this.#doubt) return new errors.UnavailableError(this.#telling);
    return new errors.UnknownError(this.#doubt + (this.#request.id ? ` (its request_id is ${this.#request.id})` : ""));
  }
}

/** The members, and which of them to try first. */
export class Cluster {
  current = 0;

  /** @param {Member[]} members */
  constructor(members) {
    this.members = members;
  }

  /**
   * Tries each member in turn until one decides the request, or it is unsafe or too late to go on.
   * @param {Request} request
   * @param {string} token
   * @param {CallOptions} options
   */
  async insist(request, token, { timeoutMs, signal }) {
    const deadline = request.began + (timeoutMs ?? request.wait + answerTimeout);
    const retryUntil = request.began + (timeoutMs ?? request.wait + retryFor);
    const [past, first, count] = [new History(request), this.current, this.members.length];
    // A wait is given up even if it cannot be repeated, so that its caller can ask another member.
    const watch = (request.repeatable || request.wait > 0) && count > 1;
    for (let tried = 0, pause = firstPause; ; tried++) {
      signal?.throwIfAborted();
      const at = (first + tried) % count;
      const member = this.members[at];
      const sent = await member.post(request.operation, token, tried ? request.bodyForRetry() : request.body, { deadline, watch, signal });
      const outcome = "status" in sent ? decode(member.url, sent) : this.#explain(member.url, request, sent);
      if ("result" in outcome || outcome.ending === "refused") {
        this.current = at;
        if ("result" in outcome) return whole(request, outcome.result);
        throw past.judge(outcome.error);
      }
      signal?.throwIfAborted();
      if (this.current === at) this.current = (at + 1) % count;
      past.add(outcome);
      if (outcome.ending === "hopeless" || !past.allowsRetry()) break;
      if ((tried + 1) % count === 0) {
        if (performance.now() > retryUntil || !this.members.some((m) => m.reached)) break;
        await sleep(Math.max(0, Math.min((pause * (1 + Math.random())) / 2, deadline - performance.now())));
        pause = Math.min(2 * pause, longestPause);
      }
      if (performance.now() >= deadline || !past.allowsRetry()) break;
    }
    throw past.verdict();
  }

  /**
   * @param {string} url
   * @param {Request} request
   * @param {Silence} silence
   * @returns {Failure}
   */
  #explain(url, request, { error, connected, untrusted }) {
    const reason = error.message || error.code;
    /** @type {(ending: Failure["ending"], message: string) => Failure} */
    const failure = (ending, message) => ({ ending, error: new errors.FolkmootError(message) });
    if (connected) {
      const doubt = request.reads ? "" : ", so the call may have been applied";
      return failure("lost", `the connection to ${url} broke before an answer came (${reason})${doubt}`);
    }
    if (untrusted) return failure("hopeless", `the certificate of ${url} was refused (${reason})`);
    if (/wrong version number|packet length too long/.test(error.message)) {
      return failure("hopeless", `${url} does not speak TLS; start its URL with http://`);
    }
    return failure("unsent", `no node answers at ${this.members.map((m) => m.url).join(", ")} (${reason})`);
  }
}

/**
 * Makes a result true to its declared type.
 * @param {Request} request
 * @param {Record<string, unknown>} result
 */
function whole({ operation, secret }, result) {
  if (secret && !(secret in result)) {
    throw new errors.ConflictError(
      `${operation} was applied, but its ${secret} was only in the first answer and cannot be shown again; ` +
        "have a new one made (for a token, by identity.rotate)",
    );
  }
  if (result.items === null) result.items = [];
  return result;
}
