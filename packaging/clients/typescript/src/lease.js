// Tasks and locks that are renewed while a function runs.
import { retryFor } from "./cluster.js";
import { ConflictError, NotFoundError } from "./errors.js";
import { longestTimer } from "./request.js";

/** @import * as declared from "./index.js" */
/** @import { Operations } from "./operations.js" */
/** @import { CallOptions, TaskShowResult } from "./types.js" */
/** @typedef {(options: CallOptions) => Promise<unknown>} Send */
/** @typedef {{ id: string, fence: number, length: number, askedAt: number, stop: AbortSignal | undefined }} Grant */

const tidyTimeout = 5000; // A lease that cannot be given back soon is left to lapse.

export class LeaseLostError extends ConflictError {}

/** @param {unknown} error */
const describe = (error) => (error instanceof Error ? error.message : String(error));

/** Renews one lease until it ends or is lost. */
class Keeper {
  #grant;
  #sendRenewal;
  #lost = new AbortController();
  #over = new AbortController();
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /**
   * Calls take turns, since a renewal that overlapped the end would be refused, and look like a loss.
   * @type {Promise<unknown>}
   */
  #turn = Promise.resolve();
  #ended = false;

  /**
   * @param {Grant} grant The member counts from when it ran the call. Counting from askedAt never overstates the lease.
   * @param {Send} sendRenewal
   */
  constructor(grant, sendRenewal) {
    this.#grant = grant;
    this.#sendRenewal = sendRenewal;
    this.signal = grant.stop ? AbortSignal.any([this.#lost.signal, grant.stop]) : this.#lost.signal;
  }

  /** @returns {declared.Lease} */
  view() {
    const check = () => {
      this.#checkHeld();
      this.signal.throwIfAborted();
    };
    return { id: this.#grant.id, fence: this.#grant.fence, signal: this.signal, check };
  }

  #checkHeld() {
    if (this.#left() <= 0) this.#lose("it was not renewed in time");
    this.#lost.signal.throwIfAborted();
  }

  #left() {
    return this.#grant.askedAt + this.#grant.length - performance.now();
  }

  #untilDue() {
    return this.#left() - (this.#grant.length * 2) / 3;
  }

  /** @param {string} why */
  #lose(why) {
    if (!this.#ended) this.#lost.abort(new LeaseLostError(`the lease on ${this.#grant.id} is lost: ${why}`));
  }

  /** @param {() => Promise<void>} action */
  #inTurn(action) {
    const done = this.#turn.then(action);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** @param {number} timeoutMs */
  async #renew(timeoutMs) {
    const askedAt = performance.now();
    try {
      await this.#sendRenewal({ timeoutMs, signal: this.#over.signal });
      this.#grant.askedAt = askedAt;
    } catch (error) {
      this.#lose(describe(error));
    }
  }

  #schedule() {
    if (this.#ended || this.#lost.signal.aborted) return;
    const renew = async () => {
      if (!this.#ended) await this.#renew(this.#left());
      this.#schedule();
    };
    this.#timer = setTimeout(() => this.#inTurn(renew), Math.min(Math.max(this.#untilDue(), 0), longestTimer));
  }

  /**
   * Makes the call that ends the lease, and retries it for as long as the lease could last.
   * @param {Send} send
   */
  end(send) {
    return this.#inTurn(async () => {
      if (this.#ended) throw new ConflictError(`you have already finished with ${this.#grant.id}`);
      this.#checkHeld();
      try {
        await send({ timeoutMs: Math.max(this.#left(), retryFor) });
      } catch (error) {
        if (!(error instanceof ConflictError || error instanceof NotFoundError)) throw error;
        this.#lose(error.message);
        this.#checkHeld();
      }
      this.#ended = true;
    });
  }

  /**
   * @template T
   * @param {() => T | Promise<T>} work
   * @param {(result: T) => Promise<void>} conclude Ends the lease after work has returned.
   * @param {(error: unknown) => Send} abandon Ends it after work has thrown.
   */
  async around(work, conclude, abandon) {
    try {
      if (this.#untilDue() <= 0) {
        // After a wait, only a renewal tells how long is left.
        await this.#renew(Math.max(this.#grant.length, retryFor));
        this.#checkHeld();
      }
      this.#schedule();
      const result = await work();
      await this.#turn; // Work may have ended the lease without awaiting that.
      if (!this.#ended) await conclude(result);
      return result;
    } catch (error) {
      const held = !this.#ended && !this.#lost.signal.aborted;
      this.#ended = true;
      this.#over.abort();
      const warn = (/** @type {unknown} */ refusal) => process.emitWarning(`${this.#grant.id} was not given back: ${describe(refusal)}`);
      if (held) await abandon(error)({ timeoutMs: tidyTimeout }).catch(warn);
      throw error;
    } finally {
      clearTimeout(this.#timer);
    }
  }
}

/**
 * @template T
 * @param {Operations} client
 * @param {TaskShowResult} task
 * @param {Grant} grant
 * @param {(task: declared.Claim) => T | Promise<T>} work
 */
export function keepTask(client, task, grant, work) {
  const ref = { id: grant.id, fence: grant.fence };
  const keeper = new Keeper(grant, (options) => client.task.renew(ref, options));
  let triedToEnd = false;
  /** @param {Send} send */
  const finish = (send) => {
    triedToEnd = true;
    return keeper.end(send);
  };
  /** @type {Send} */
  const release = (options) => client.task.release(ref, options);
  /** @type {declared.Claim} */
  const claim = {
    ...keeper.view(),
    task,
    type: task.type,
    context: task.context,
    complete: (result, more) => finish((options) => client.task.complete({ ...more, ...ref, result }, options)),
    fail: (reason, more) => finish((options) => client.task.fail({ ...more, ...ref, reason }, options)),
    release: () => finish(release),
  };
  /** @param {T} result */
  const conclude = (result) => {
    // Work that was told to stop, or that caught the refusal of its outcome, must not pass for done.
    grant.stop?.throwIfAborted();
    return triedToEnd ? claim.fail("the worker's outcome was not accepted") : claim.complete(result);
  };
  /** @type {(error: unknown) => Send} */
  const abandon = (error) => {
    // The message is left out, since it may name a person whom the task is not tagged with.
    const reason = `the worker raised ${error instanceof Error ? error.name : typeof error}`;
    return grant.stop?.aborted ? release : (options) => client.task.fail({ ...ref, reason }, options);
  };
  return keeper.around(() => work(claim), conclude, abandon);
}

/**
 * @template T
 * @param {Operations} client
 * @param {Grant} grant
 * @param {(lock: declared.Lease) => T | Promise<T>} work
 */
export function keepLock(client, grant, work) {
  const keeper = new Keeper(grant, (options) => client.lock.renew({ id: grant.id }, options));
  /** @type {Send} */
  const release = (options) => client.lock.release({ id: grant.id }, options);
  return keeper.around(() => work(keeper.view()), () => keeper.end(release), () => release);
}
