// mem0 remembers through one member, and starts again on another. Its model is the test's own, at MODEL_URL.
const { Memory } = require("mem0ai/oss");
const { run, same, urls } = require("./framework.js");

/** @param {string} redisUrl */
function start(redisUrl) {
  const model = { provider: "openai", config: { baseURL: process.env.MODEL_URL, apiKey: "none" } };
  const vectorStore = { provider: "redis", config: { redisUrl, collectionName: "memories", embeddingModelDims: 768 } };
  return new Memory({ vectorStore, llm: model, embedder: model, disableHistory: true });
}

/** @param {Promise<{ results: { memory: string }[] }>} call */
const texts = async (call) => (await call).results.map(({ memory }) => memory);

run(async () => {
  console.log = () => {}; // mem0 reports each connection.
  console.debug = console.error;
  const [tea, walks, coffee] = ["i drink green tea", "i walk to work and drink water", "i drink black coffee"];
  const ann = { filters: { user_id: "ann-1" } };

  const before = start(urls[0]);
  const { results: [{ id }] } = await before.add(tea, { userId: "ann-1", metadata: { source: "intake" } });
  await before.add(walks, { userId: "ann-1", agentId: "coach" });
  await before.add(coffee, { userId: "bob-2" });
  same(await texts(before.add(tea, { userId: "ann-1" })), [], "it did not find that it has this memory");

  const memory = start(urls[1]); // It drops the index, and makes it again over the same keys.
  same(await texts(memory.search("drink tea", ann)), [tea, walks]);
  same(await texts(memory.search("drink water", { ...ann, topK: 1 })), [walks]);
  same(await texts(memory.search("drink tea", { filters: { user_id: "ann-1", agent_id: "coach" } })), [walks]);
  same(await texts(memory.getAll(ann)), [tea, walks]);
  same((await memory.get(id))?.metadata?.source, "intake");

  await memory.update(id, "i gave up tea");
  same(await texts(before.search("gave up", ann)), ["i gave up tea"]);
  await memory.delete(id);
  same(await texts(before.getAll(ann)), [walks]);
  await memory.deleteAll({ userId: "ann-1" });
  same(await texts(before.getAll(ann)), []);
  same(await texts(before.getAll({ filters: { user_id: "bob-2" } })), [coffee]);
});
