import type { ConflictError, NotFoundError } from "./errors.js";
import type { Operations } from "./operations.js";
import type { CallOptions, LockAcquireInput, TaskClaimInput, TaskCompleteInput, TaskFailInput, TaskShowResult } from "./types.js";

export * from "./errors.js";
export type * from "./types.js";

export interface Settings {
  /** The members' HTTP doors. The default is FOLKMOOT_URL, or else http://127.0.0.1:7379. */
  urls?: string | readonly string[] | undefined;
  /** Who is calling. The default is FOLKMOOT_TOKEN, and "" is nobody. */
  token?: string | undefined;
  /** In place of token. It is read for each call, so a rotated token needs no restart. */
  tokenFile?: string | undefined;
  /** The authority of the members' certificates. The default is FOLKMOOT_CA_FILE, or else Node's own. */
  caFile?: string | undefined;
  /** Lets the token go to another machine without TLS. */
  insecurePlaintext?: boolean | undefined;
  /** Whether to give each write a request_id, without which it is not repeated. The default is true. */
  requestIds?: boolean | undefined;
}

/** An operation's input, with a signal that stops the wait and then the work. */
export type Leasing<Input> = Omit<Input, "request_id"> & Pick<CallOptions, "signal">;

/** Calls one cluster as one caller. */
export declare class Client extends Operations {
  /** Checks the settings. It opens no connection. */
  constructor(settings?: Settings);
  /** The member that the next call tries first. */
  readonly url: string;
  /** Runs an operation by its name, with no types. */
  call(operation: string, input?: object, options?: CallOptions): Promise<Record<string, unknown>>;
  /**
   * Takes a task, and renews its lease while work runs. The task is completed with what work returns, failed if it
   * throws, and handed back if the signal aborts. It waits until the team has a task, or with wait, throws NoTaskError after that long.
   */
  claim<T>(what: string | Leasing<TaskClaimInput>, work: (task: Claim) => T | Promise<T>): Promise<T>;
  /** Locks paths, renews the lock while work runs, and then releases it. */
  locked<T>(what: string | Leasing<LockAcquireInput>, work: (lock: Lease) => T | Promise<T>): Promise<T>;
  /** Closes the connections that no call is using. They do not keep a program from ending. */
  close(): void;
}

/** A task or a lock that you hold. */
export interface Lease {
  readonly id: string;
  /** Higher than every earlier holder's. Pass it to the system that the work changes. */
  readonly fence: number;
  /** Aborts with a LeaseLostError once the lease is lost, or when your own signal does. */
  readonly signal: AbortSignal;
  /** Throws if the lease is lost or your own signal has aborted. It makes no call. */
  check(): void;
}

/** A task that you hold. */
export interface Claim extends Lease {
  /** The task, as it was when claimed. */
  readonly task: TaskShowResult;
  /** What kind of work it is. */
  readonly type: string;
  /** What the worker needs to know. */
  readonly context: unknown;
  /** Finishes the task now, with its result. */
  complete(result?: unknown, more?: Pick<TaskCompleteInput, "subjects">): Promise<void>;
  /** Ends this attempt. With permanent, the task gets no other. */
  fail(reason: string, more?: Pick<TaskFailInput, "permanent" | "subjects">): Promise<void>;
  /** Hands the task back, without using up an attempt. */
  release(): Promise<void>;
}

/** The task or lock is no longer yours, or could not be renewed in time. Stop work on it. */
export declare class LeaseLostError extends ConflictError {}

/** The wait ended with no task to claim. */
export declare class NoTaskError extends NotFoundError {}
