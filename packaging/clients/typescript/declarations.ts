// This compiles only while the code does what src/index.d.ts declares.
import type * as declared from "./src/index.js";
import { Client, NoTaskError } from "./src/client.js";
import * as errors from "./src/errors.js";
import { LeaseLostError } from "./src/lease.js";

export default { ...errors, Client, LeaseLostError, NoTaskError } satisfies typeof declared;
