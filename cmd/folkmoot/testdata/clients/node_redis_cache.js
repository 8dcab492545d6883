// Reads through node-redis's client-side cache on the first member, while the others take the writes.
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { BasicClientSideCache, createClient } = require("node-redis");

/** @param {string} what @param {() => Promise<boolean>} holds */
async function until(what, holds) {
  for (const deadline = Date.now() + 30_000; !(await holds()); await sleep(5)) assert.ok(Date.now() < deadline, what);
}

async function main() {
  const [first, ...others] = String(process.env.MEMBERS).split(",").map((address) => `redis://:${process.env.TOKEN}@${address}`);
  const cache = new BasicClientSideCache();
  const cached = await createClient({ url: first, RESP: 3, clientSideCache: cache }).connect();
  const writers = await Promise.all(others.map((url) => createClient({ url }).connect()));

  for (let n = 0; n < 10; n++) {
    await writers[n % 2].hSet("node", "n", n);
    await until(`${n} is cached`, async () => {
      const hits = cache.stats().hitCount;
      return (await cached.hGet("node", "n")) === String(n) && cache.stats().hitCount > hits;
    });
  }
  await writers[0].pExpire("node", 100);
  await until("the key expires", async () => (await cached.hGet("node", "n")) === null);

  await Promise.all([cached, ...writers].map((client) => client.close()));
  console.log("ok");
}

main();
