export { Client, NoTaskError } from "./client.js";
export * from "./errors.js";
export { LeaseLostError } from "./lease.js";
