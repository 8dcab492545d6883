// The client: its settings, and what it adds to the generated operations. index.d.ts describes it.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Cluster } from "./cluster.js";
import { NotFoundError } from "./errors.js";
import { keepLock, keepTask } from "./lease.js";
import { Member } from "./member.js";
import { Operations } from "./operations.js";
import { milliseconds, Request } from "./request.js";

/** @import { CallOptions, Claim, Lease, Leasing, LockAcquireInput, Settings, TaskClaimInput } from "./index.js" */

const defaultLease = 300;
const endlessWaitStep = 600; // Each step has its own request_id, which is thus never too old to repeat.

export class NoTaskError extends NotFoundError {}

/** @param {string} token */
function checked(token) {
  if (!/^[!-~]*$/.test(token.trim())) throw new TypeError("a token must be one word of ASCII");
  return token.trim();
}

/** @param {string} path */
function readToken(path) {
  const token = checked(readFileSync(path, "utf8"));
  if (!token) throw new TypeError(`the token file ${path} is empty`);
  return token;
}

export class Client extends Operations {
  #cluster;
  #token;
  #tokenFile;
  #requestIds;

  /** @param {Settings} settings */
  constructor({ urls, token, tokenFile, caFile, insecurePlaintext, requestIds } = {}) {
    super();
    if (token !== undefined && tokenFile !== undefined) throw new TypeError("give token or tokenFile, and not both");
    this.#tokenFile = tokenFile === undefined ? undefined : resolve(tokenFile);
    this.#token = this.#tokenFile ? readToken(this.#tokenFile) : checked(token ?? process.env.FOLKMOOT_TOKEN ?? "");
    this.#requestIds = requestIds ?? true;
    urls ??= process.env.FOLKMOOT_URL || "http://127.0.0.1:7379";
    const authorityFile = caFile || process.env.FOLKMOOT_CA_FILE;
    const authority = () => (authorityFile ? readFileSync(authorityFile) : undefined);
    const members = (typeof urls === "string" ? urls.split(",") : urls).map((url) => new Member(url, authority));
    if (members.length === 0) throw new TypeError("urls is empty; name a member, such as http://127.0.0.1:7379");
    const exposed = members.find((member) => !member.isPrivate());
    if (this.#token && exposed && !insecurePlaintext) {
      throw new TypeError(`${exposed.url} would carry the token in plaintext; use https, or accept that with insecurePlaintext`);
    }
    this.#cluster = new Cluster(members);
  }

  get url() {
    return this.#cluster.members[this.#cluster.current].url;
  }

  /**
   * @param {string} operation
   * @param {object} input
   * @param {CallOptions} options
   */
  async call(operation, input = {}, options = {}) {
    try {
      if (this.#tokenFile) this.#token = readToken(this.#tokenFile);
    } catch {
      // The last token serves while the file is being replaced.
    }
    return this.#cluster.insist(new Request(operation, input, this.#requestIds), this.#token, options);
  }

  /**
   * @template T
   * @param {string | Leasing<TaskClaimInput>} what
   * @param {(task: Claim) => T | Promise<T>} work
   */
  async claim(what, work) {
    const { signal, lease = defaultLease, ...input } = typeof what === "string" ? { team: what } : what;
    const endless = input.wait === undefined && input.id === undefined;
    for (;;) {
      const askedAt = performance.now();
      const { task, fence, notice } = await this.task.claim({ ...input, lease, wait: endless ? endlessWaitStep : input.wait }, { signal });
      if (task) return keepTask(this, task, { id: task.id, fence, length: milliseconds(lease), askedAt, stop: signal }, work);
      if (!endless) throw new NoTaskError(notice ?? `the team ${input.team} has no task for you`);
      if (notice) process.emitWarning(notice);
    }
  }

  /**
   * @template T
   * @param {string | Leasing<LockAcquireInput>} what
   * @param {(lock: Lease) => T | Promise<T>} work
   */
  async locked(what, work) {
    const { signal, ttl = defaultLease, ...input } = typeof what === "string" ? { paths: [what] } : what;
    const askedAt = performance.now();
    const { id, fence } = await this.lock.acquire({ ...input, ttl }, { signal });
    return keepLock(this, { id, fence, length: milliseconds(ttl), askedAt, stop: signal }, work);
  }

  /**
   * @protected
   * @param {string} operation
   * @param {{ after?: unknown }} input
   * @param {CallOptions} [options]
   */
  async *items(operation, input = {}, options) {
    for (let after = input.after; ; ) {
      const page = await this.call(operation, { ...input, after }, options);
      yield* /** @type {unknown[]} */ (page.items);
      if (page.next === "" || page.next === after) return; // A feed has no last page, but its cursor stops.
      after = page.next;
    }
  }

  close() {
    for (const member of this.#cluster.members) member.close();
  }
}
