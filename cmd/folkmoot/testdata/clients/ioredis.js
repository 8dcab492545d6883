// Uses ioredis on two members, in both protocols, and through its Sentinel client.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const Redis = require("ioredis");

const password = process.env.TOKEN;
const members = process.env.MEMBERS.split(",").map((address) => {
  const [host, port] = address.split(":");
  return { host, port: Number(port) };
});

async function use(protocol) {
  const options = { password, protocol, db: protocol };
  const [redis, other] = members.map((member) => new Redis({ ...member, ...options }));
  const found = new Redis({ sentinels: members, name: "folkmoot", sentinelPassword: password, ...options });

  const piped = await redis.pipeline().set("count", 1).incr("count").hset("user", { name: "ann" }).hgetall("user").exec();
  assert.deepEqual(piped, [[null, "OK"], [null, 2], [null, 1], [null, { name: "ann" }]]);
  assert.deepEqual(await other.multi().incr("count").get("count").exec(), [[null, 3], [null, "3"]]);
  assert.equal(await found.get("count"), "3");

  redis.defineCommand("add", { numberOfKeys: 1, lua: "return redis.call('incrby', KEYS[1], ARGV[1])" });
  assert.equal(await redis.add("count", 4), 7);

  const popped = redis.blpop("jobs", 60);
  await other.rpush("jobs", "first");
  assert.deepEqual(await popped, ["jobs", "first"]);

  await redis.subscribe("news");
  const message = once(redis, "message");
  await other.publish("news", "hello");
  assert.deepEqual(await message, ["news", "hello"]);

  await Promise.all([redis, other, found].map((client) => client.quit()));
}

use(2).then(() => use(3)).then(() => console.log("ok"));
