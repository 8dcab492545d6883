// Uses node-redis's JSON helpers on two members, in both protocols.
const assert = require("node:assert/strict");
const { createClient } = require("node-redis");

async function use(RESP) {
  const clients = await Promise.all(
    process.env.MEMBERS.split(",").map((address) => createClient({ url: `redis://:${process.env.TOKEN}@${address}/${RESP}`, RESP }).connect()),
  );
  const [writer, reader] = clients.map((client) => client.json);

  const chart = { name: "Zoë 😀", visits: 1, doses: [1, 2.5], seen: false, ward: { bed: null } };
  assert.equal(await writer.set("chart", "$", chart), "OK");
  assert.equal(await writer.set("chart", "$", {}, { condition: "NX" }), null);
  assert.equal(JSON.stringify(await reader.get("chart")), JSON.stringify(chart));
  assert.deepEqual(await reader.get("chart", { path: ["$.name", "$..bed"] }), { "$.name": ["Zoë 😀"], "$..bed": [null] });

  assert.deepEqual(await writer.numIncrBy("chart", "$.visits", 2), [3]);
  assert.deepEqual(await writer.numMultBy("chart", "$.visits", 1.5), [4.5]);
  assert.deepEqual(await writer.toggle("chart", "$.seen"), [1]);
  assert.deepEqual(await writer.strAppend("chart", "!", { path: "$.name" }), [10]);
  assert.deepEqual(await reader.strLen("chart", { path: "$.name" }), [10]);
  assert.deepEqual(await writer.arrAppend("chart", "$.doses", 4, { mg: 5 }), [4]);
  assert.equal(await writer.arrInsert("chart", ".doses", 0, 0), 5);
  assert.deepEqual(await reader.arrIndex("chart", "$.doses", 4), [3]);
  assert.deepEqual(await writer.arrPop("chart", { path: "$.doses" }), [{ mg: 5 }]);
  assert.deepEqual(await writer.arrTrim("chart", "$.doses", 1, 2), [2]);
  assert.equal(await reader.arrLen("chart", { path: ".doses" }), 2);
  assert.deepEqual(await reader.type("chart", { path: "$.doses" }), ["array"]);
  assert.equal(await writer.merge("chart", "$", { name: null, ward: { bed: 4 } }), "OK");
  assert.deepEqual(await reader.objKeys("chart"), ["visits", "doses", "seen", "ward"]);
  assert.deepEqual(await reader.objLen("chart", { path: "$.ward" }), [1]);
  assert.equal(await reader.debugMemory("chart", { path: ".ward" }), '{"bed":4}'.length);
  assert.equal(await writer.clear("chart", { path: "$.doses" }), 1);
  assert.equal(await writer.del("chart"), 1);

  await writer.mSet(["a", "b"].map((key) => ({ key, path: "$", value: { key } })));
  assert.deepEqual(await reader.mGet(["a", "none", "b"], "$.key"), [["a"], null, ["b"]]);
  clients.forEach((client) => client.destroy());
}

use(2)
  .then(() => use(3))
  .then(() => console.log("ok"));
