// LangChain's two vector stores write through one member, and search through another.
const { Custom, FluentRedisVectorStore, Geo, Num, RedisVectorStore, Tag, Text, Timestamp } = require("@langchain/redis");
const { SchemaFieldTypes, createClient } = require("redis");
const { embeddings, run, same, urls } = require("./framework.js");

const day = (/** @type {number} */ n) => new Date(Date.UTC(2026, 0, n));

// They are in order of distance from "tea", and a result is spelled with their cups.
const drinks = [
  { pageContent: "tea", metadata: { cups: 1, kinds: ["hot", "leaf-based"], note: "served green mint", at: day(1), place: "-0.12,51.5" } },
  { pageContent: "tea, coffee", metadata: { cups: 2, kinds: ["hot"], note: "mint green and bitter", at: day(2), place: "2.35,48.85" } },
  { pageContent: "water", metadata: { cups: 3, kinds: ["cold"], note: "served plain", at: day(3), place: "-0.1,51.52" } },
];

/** @param {[{ metadata: Record<string, unknown> }, number][]} found */
const cups = (found) => found.map(([{ metadata }]) => metadata.cups).join("");

/** @param {ReturnType<typeof createClient>[]} clients */
async function basic(clients) {
  const customSchema = {
    cups: { type: SchemaFieldTypes.NUMERIC, SORTABLE: true }, kinds: { type: SchemaFieldTypes.TAG }, note: { type: SchemaFieldTypes.TEXT },
  };
  const [writer, reader] = clients.map(
    (redisClient) => new RedisVectorStore(embeddings, { redisClient, indexName: "basic", customSchema }),
  );
  await writer.addDocuments(drinks.slice(0, 2));
  await reader.addDocuments(drinks.slice(2)); // It numbers the key by the count in FT.INFO.
  const found = await reader.similaritySearchWithScore("tea", 5);
  same(found.map(([{ pageContent }]) => pageContent), ["tea", "tea, coffee", "water"]);
  same(found.map(([, distance]) => distance.toFixed(3)), ["0.000", "0.293", "1.000"]);
  same(found[0][0].metadata, JSON.parse(JSON.stringify(drinks[0].metadata)));
  same(cups(await reader.similaritySearchWithScore("water", 1)), "3");
  same(cups(await reader.similaritySearchWithScore("tea", 5, ["green", "absent"])), "12");
  same(cups(await reader.similaritySearchWithScore("tea", 5, "-green")), "3");

  for (const [filter, want] of /** @type {[Record<string, unknown>, string][]} */ ([
    [{ cups: 2 }, "2"], [{ cups: { min: 2 } }, "23"], [{ cups: { max: 2 } }, "12"], [{ cups: { min: 2, max: 2 } }, "2"],
    [{ kinds: "leaf-based" }, "1"], [{ kinds: ["leaf-based", "cold"] }, "13"], [{ note: "mint green" }, "12"],
    [{ kinds: ["hot", "cold"], cups: { min: 2 }, note: "served" }, "3"],
  ])) {
    same(cups(await reader.similaritySearchVectorWithScoreAndMetadata([1, 0, 0], 5, filter)), want, JSON.stringify(filter));
  }

  await writer.delete({ ids: ["0"] });
  same(cups(await reader.similaritySearchWithScore("tea", 5)), "23");
  await writer.delete({ deleteAll: true });
  same([await reader.checkIndexExists(), await clients[1].keys("doc:basic:*")], [false, []]);
}

/** @param {ReturnType<typeof createClient>[]} clients */
async function fluent(clients) {
  const [writer, reader] = clients.map((redisClient) => new FluentRedisVectorStore(embeddings, {
    redisClient,
    indexName: "fluent",
    customSchema: [
      { name: "cups", type: "numeric" }, { name: "kinds", type: "tag" }, { name: "note", type: "text" },
      { name: "at", type: "numeric" }, { name: "place", type: "geo" },
    ],
  }));
  await writer.addDocuments(drinks);
  const [nearest] = await reader.similaritySearch("tea", 1);
  same(nearest.metadata, { ...drinks[0].metadata, at: day(1).getTime() / 1000, place: [-0.12, 51.5] });

  const [kinds, number, note, at, place] = [Tag("kinds"), Num("cups"), Text("note"), Timestamp("at"), Geo("place")];
  for (const [filter, want] of /** @type {[import("@langchain/redis").FilterExpression, string][]} */ ([
    [kinds.eq("hot"), "12"], [kinds.eq(["leaf-based", "cold"]), "13"], [kinds.ne("hot"), "3"], [kinds.eq([]), "123"],
    [number.eq(2), "2"], [number.ne(2), "13"], [number.gt(2), "3"], [number.gte(2), "23"],
    [number.lt(2), "1"], [number.lte(2), "12"], [number.between(2, 3), "23"],
    [note.eq("green mint"), "1"], [note.ne("green mint"), "23"], [note.match("green mint"), "12"], [note.match("serving"), "13"],
    [note.wildcard("bit*"), "2"], [note.wildcard("*ain"), "3"], [note.wildcard("*ree*"), "12"], [note.fuzzy("bittre"), "2"],
    [at.eq(day(2)), "2"], [at.ne(day(2)), "13"], [at.gt(day(2)), "3"], [at.gte(day(2)), "23"],
    [at.lt(day(2)), "1"], [at.lte(day(2)), "12"], [at.between(day(1), day(2)), "12"],
    [place.within(-0.12, 51.5, 5, "km"), "13"], [place.within(-0.12, 51.5, 100, "m"), "1"], [place.outside(-0.12, 51.5, 5, "mi"), "2"],
    [kinds.eq("hot").and(number.gt(1)), "2"], [kinds.ne("hot").or(note.eq("green mint")), "13"],
    [number.lt(2).or(number.gt(2)).and(note.match("plain")), "3"], [Custom("(@kinds:{leaf*} | @cups:[3 3])"), "13"],
  ])) {
    same(cups(await reader.similaritySearchWithScore("tea", 5, filter)), want, filter.toString());
  }

  same(await reader.checkIndexState(), "default");
  await writer.delete({ deleteAll: true });
  same([await reader.checkIndexState(), await clients[1].keys("doc:fluent:*")], ["none", []]);
}

run(async () => {
  const clients = await Promise.all(urls.map((url) => createClient({ url }).connect()));
  await basic(clients);
  await fluent(clients);
});
