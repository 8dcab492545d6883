// A user's program. The first argument picks what it does, and user.py prints the same.
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, NoTaskError, TooLargeError } from "folkmoot";

function report(error: unknown): void {
  console.log(String(error));
}

async function call(operation: string, fields: string): Promise<void> {
  console.log("ok", JSON.stringify(await new Client().call(operation, JSON.parse(fields))));
}

async function configure(url: string): Promise<void> {
  console.log("ok", new Client({ urls: url, token: "secret" }).url);
}

async function hold(): Promise<void> {
  await new Client().claim({ team: "t", lease: "1s" }, (task) => once(task.signal, "abort"));
}

async function work(leader: string): Promise<void> {
  const client = new Client();
  const worker = async () => {
    for (;;) {
      await client.claim({ team: "race", lease: "30s", wait: 0 }, (task) =>
        client.locked(`src/${task.id}`, async () => {
          console.log("did", task.id);
          if (task.context === "kill") {
            console.log("kill", leader);
            await once(process.stdin, "data");
            process.stdin.destroy();
          }
          return task.id;
        }),
      );
    }
  };
  await Promise.all([1, 2, 3, 4].map(() => worker().catch((error) => error instanceof NoTaskError || report(error))));
}

async function leases(): Promise<void> {
  const client = new Client();
  let id = "";
  const add = async (team: string) => (id = (await client.task.add({ team, type: "lint", priority: "high", keep: "1h" })).id);
  const show = async () => {
    const [task, locks] = [await client.task.show({ id }), await client.lock.list()];
    console.log([task.team, task.state, task.attempts, task.result ?? "-", task.last_failure?.reason ?? "-", locks.items.length].join(" "));
  };

  setTimeout(add, 100, "renewed");
  await client.claim({ team: "renewed", lease: "3s" }, (task) =>
    client.locked({ paths: ["src"], ttl: 3 }, async () => {
      console.log(`a rival got ${(await client.task.claim({ team: "renewed", wait: "3500ms" })).fence}`);
      task.check();
    }),
  );
  await show();

  await client.claim({ id: await add("explicit") }, (task) => task.complete("fine"));
  await show();

  const raised = Object.assign(new Error("about a patient"), { name: "ValueError" });
  await client.claim({ id: await add("raised") }, () => client.locked("src", () => Promise.reject(raised))).catch(report);
  await show();

  const stop = new AbortController();
  await client.claim({ id: await add("interrupted"), signal: stop.signal }, () => stop.abort("KeyboardInterrupt: stop")).catch(report);
  await show();

  await client.claim({ id: await add("hopeless") }, (task) => task.fail("no such file", { permanent: true }));
  await show();

  await client.claim({ id: await add("oversized") }, (task) =>
    task.complete("x".repeat(40 << 20)).catch((error) => error instanceof TooLargeError || report(error)),
  );
  await show();

  await client
    .claim({ id: await add("cancelled"), lease: "3s" }, (task) =>
      Promise.all([once(task.signal, "abort"), client.task.cancel({ id, reason: "not needed" })]),
    )
    .catch(report);
  await client.claim({ team: "idle", wait: "10ms" }, () => {}).catch(report);

  for (let n = 0; n < 5; n++) {
    await client.task.add({ team: "paged", type: `t${n}` });
    await client.signal.send({ type: `s${n}` });
  }
  for (const items of [client.task.listAll({ team: "paged", limit: 2 }), client.signal.receiveAll({ limit: 2 })]) {
    const types: string[] = [];
    for await (const item of items) types.push(item.type);
    console.log(...types);
  }
  await client.memory.stash({ key: "large", value: "é".repeat(1 << 20) });
  console.log("large", (await client.memory.retrieve({ key: "large" })).value === "é".repeat(1 << 20) && "whole");

  const folder = mkdtempSync(join(tmpdir(), "token-"));
  const tokenFile = join(folder, "token");
  writeFileSync(tokenFile, (await client.identity.add({ name: "app", tier: "observer" })).token + "\n");
  const app = new Client({ tokenFile });
  writeFileSync(tokenFile, (await client.identity.rotate({ name: "app" })).token);
  console.log("rotated", (await app.whoami()).name);
  rmSync(folder, { recursive: true });
}

const modes: Record<string, (...args: string[]) => Promise<void>> = { call, configure, hold, work, leases };
await modes[process.argv[2]](...process.argv.slice(3)).catch(report);
