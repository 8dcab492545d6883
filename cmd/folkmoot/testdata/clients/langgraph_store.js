// LangGraph's store writes through one member, and reads through another.
const { RedisStore } = require("@langchain/langgraph-checkpoint-redis/store");
const { embeddings, run, same, urls } = require("./framework.js");

run(async () => {
  const [writer, reader] = await Promise.all(urls.map((url) => RedisStore.fromConnString(url, { index: { dims: 3, embed: embeddings } })));
  const ann = ["likes", "user-1"];
  await writer.put(ann, "k-1", { text: "coffee", cups: 1 });
  await writer.put(ann, "k-1", { text: "tea", cups: 3 });
  await writer.put(ann, "k-2", { text: "tea or coffee", cups: 2 });
  await writer.put(["likes", "user-2"], "k-3", { text: "water", cups: 8 });
  await writer.put(["allergies", "user-1"], "k-4", { text: "tea, tea, tea and water", cups: 0 });

  const item = await reader.get(ann, "k-1");
  same([item?.namespace, item?.value], [ann, { text: "tea", cups: 3 }]);
  same(await reader.get(ann, "k-3"), null);

  /** @param {Parameters<typeof reader.search>} args */
  const keys = async (...args) => (await reader.search(...args)).map(({ key }) => key);
  same(await keys(["likes"]), ["k-3", "k-2", "k-1"]);
  same(await keys(ann, { limit: 1, offset: 1 }), ["k-1"]);
  same(await keys(["likes"], { filter: { cups: { $gt: 2 } } }), ["k-3", "k-1"]);
  same(await keys([], { query: "tea", limit: 3 }), ["k-1", "k-4", "k-2"]);
  const scored = await reader.search(["likes"], { query: "tea" });
  same(scored.map(({ key, score }) => [key, score?.toFixed(3)]), [["k-1", "1.000"], ["k-2", "0.854"], ["k-3", "0.500"]]);
  same(await reader.listNamespaces({ suffix: ["user-1"] }), [["allergies", "user-1"], ann]);

  await writer.delete(ann, "k-1");
  same(await keys(["likes"], { query: "tea", limit: 1 }), ["k-2"]);
  const { totalDocuments, vectorDocuments, namespaceCount, indexInfo } = await reader.getStatistics();
  same([totalDocuments, vectorDocuments, namespaceCount, Number(indexInfo?.numDocs)], [3, 3, 3, 3]);
});
