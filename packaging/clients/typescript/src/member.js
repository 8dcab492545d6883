// HTTP to one member. It uses no proxy and follows no redirect, so the token goes only where it was sent.
import http from "node:http";
import https from "node:https";
import { longestTimer } from "./request.js";

const connectTimeout = 5000;
const idleTimeout = 90_000; // This is below a member's own, so that no call meets a connection as it closes.
const keepAliveAfter = 15_000;
const askFirstBytes = 1 << 20; // A member may refuse a larger input before it is sent.
const firstProbeAfter = 1000;
const probeEvery = 5000;
const probeTimeout = 3000;

/** @typedef {{ status: number, body: string }} Answer */
/** @typedef {{ error: NodeJS.ErrnoException, connected: boolean, untrusted: boolean }} Silence */
/** @typedef {{ deadline: number, watch?: boolean, signal?: AbortSignal }} Limits With watch, a member that is not ready is left. */

/** A member's HTTP door, and the connections to it. */
export class Member {
  reached = false;
  #agent;
  #address;
  #tls;

  /**
   * @param {string} url
   * @param {() => Buffer | undefined} authority
   */
  constructor(url, authority) {
    if (!/^https?:\/\/[^\s@?#]+$/i.test(url.trim()) || !URL.canParse(url)) {
      // The text is not repeated, since it may hold a password.
      throw new TypeError("each URL must be a member's HTTP door, such as http://127.0.0.1:7379, with no token in it");
    }
    this.#address = new URL(url);
    this.#tls = this.#address.protocol === "https:";
    this.url = this.#address.href.replace(/\/+$/, "");
    const pooling = { keepAlive: true, keepAliveMsecs: keepAliveAfter, timeout: idleTimeout };
    this.#agent = this.#tls ? new https.Agent({ ...pooling, ca: authority(), rejectUnauthorized: true }) : new http.Agent(pooling);
  }

  /** Says whether a token is safe on the way. */
  isPrivate() {
    return this.#tls || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(this.#address.hostname);
  }

  /**
   * Sends a call once.
   * @param {string} operation
   * @param {string} token
   * @param {string} body
   * @param {Limits} limits
   */
  post(operation, token, body, limits) {
    const length = Buffer.byteLength(body);
    /** @type {http.OutgoingHttpHeaders} */
    const headers = { "Content-Type": "application/json", "Content-Length": length, "User-Agent": "folkmoot-typescript" };
    if (token) headers.Authorization = `Bearer ${token}`;
    if (length > askFirstBytes) headers.Expect = "100-continue";
    return this.#exchange("POST", `/v1/${encodeURIComponent(operation)}`, headers, body, limits);
  }

  async #isReady() {
    const outcome = await this.#exchange("GET", "/readyz", {}, "", { deadline: performance.now() + probeTimeout });
    return "status" in outcome && outcome.status < 500;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {http.OutgoingHttpHeaders} headers
   * @param {string} body
   * @param {Limits} limits
   * @returns {Promise<Answer | Silence>}
   */
  #exchange(method, path, headers, body, { deadline, watch, signal }) {
    return new Promise((resolve) => {
      const request = (this.#tls ? https : http).request(this.url + path, { method, headers, agent: this.#agent, signal });
      /** @type {NodeJS.Timeout[]} */
      const timers = [];
      let connected = false;
      let settled = false;
      /** @param {Answer | Silence} outcome */
      const settle = (outcome) => {
        settled = true;
        timers.forEach(clearTimeout);
        if ("error" in outcome || !request.writableEnded) request.destroy();
        resolve(outcome);
      };
      /** @param {Error} error */
      const fail = (error) => {
        const socket = /** @type {import("node:tls").TLSSocket | null} */ (request.socket);
        if (!settled) settle({ error, connected, untrusted: Boolean(socket?.authorizationError) });
      };
      /** @type {(delay: number, action: () => unknown) => void} */
      const after = (delay, action) => void timers.push(setTimeout(action, Math.min(Math.max(delay, 0), longestTimer)));
      // No timeout could tell a hung member from a long wait.
      const probe = async () => {
        if (!(await this.#isReady())) fail(new Error("the member is hung, or cut off from its cluster"));
        else if (!settled) after(probeEvery, probe);
      };

      after(deadline - performance.now(), () => fail(new Error("the time is up")));
      if (watch) after(firstProbeAfter, probe);
      request.on("error", fail);
      request.on("socket", (socket) => {
        connected = request.reusedSocket || !(socket.connecting || socket.destroyed);
        if (connected) return;
        after(connectTimeout, () => connected || fail(new Error("the connection did not open in time")));
        socket.once(this.#tls ? "secureConnect" : "connect", () => {
          connected = this.reached = true;
          socket.setKeepAlive(true, keepAliveAfter);
        });
      });
      request.on("response", (response) => {
        /** @type {Buffer[]} */
        const chunks = [];
        response.on("data", (chunk) => chunks.push(chunk)).on("error", fail);
        response.on("end", () => settle({ status: response.statusCode ?? 0, body: Buffer.concat(chunks).toString() }));
      });
      if (headers.Expect) request.once("continue", () => request.end(body));
      else request.end(body);
    });
  }

  close() {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }
}
