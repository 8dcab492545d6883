// Runs an agent's turns in LangGraph, through the saver for the URL that is its argument.
// Each line of input is a command and the numbers of some threads, and is answered with "ok".
//
//   store 0 1 2   make each thread a copy of one that has had one turn
//   settle        finish the work that storing left: indexing in Folkmoot, and statistics in PostgreSQL
//   turn 2        give the thread its second turn
const assert = require("node:assert/strict");
const readline = require("node:readline");
const { AIMessage, HumanMessage, ToolMessage } = require("@langchain/core/messages");
const { END, MessagesAnnotation, START, StateGraph } = require("@langchain/langgraph");
const { PostgresSaver } = require("@langchain/langgraph-checkpoint-postgres");
const { RedisSaver } = require("@langchain/langgraph-checkpoint-redis");
// @ts-expect-error: pg has no types of its own.
const { Pool } = require("pg");
const { createClient } = require("redis");

const url = process.argv[2];
const original = "original";
const text = "The patient was seen today, and the plan was discussed. ".repeat(5);
const messagesInTurn = 4;

// The agent calls a tool, reads its result and answers. Neither takes any time.
const agent = new StateGraph(MessagesAnnotation)
  .addNode("model", ({ messages }) => ({
    messages: messages.at(-1)?.type === "tool"
      ? new AIMessage(text)
      : new AIMessage({ content: "", tool_calls: [{ id: "call", name: "chart", args: { patient: 1 } }] }),
  }))
  .addNode("tool", () => ({ messages: new ToolMessage({ content: text, tool_call_id: "call" }) }))
  .addEdge(START, "model")
  .addConditionalEdges("model", ({ messages }) => (messages.at(-1)?.content ? END : "tool"))
  .addEdge("tool", "model");

// Threads are copied below the savers, since 10,000 turns would take minutes.
async function openRedis() {
  const client = await createClient({ url }).connect();
  /** @param {string[]} threads */
  async function copy(threads) {
    const keys = await Promise.all(["checkpoint", "checkpoint_blob", "checkpoint_write", "write_keys_zset"].map(
      (prefix) => client.keys(`${prefix}:${original}:*`),
    ));
    const commands = await Promise.all(keys.flat().map(async (key) => (key.startsWith("write_keys_zset")
      ? ["ZADD", key, ...(await client.zRangeWithScores(key, 0, -1)).flatMap(({ score, value }) => [String(score), value])]
      : ["JSON.SET", key, "$", JSON.stringify(await client.json.get(key))])));
    await Promise.all(threads.flatMap((thread) => commands.map(
      (words) => client.sendCommand(words.map((word) => word.replaceAll(original, thread))),
    )));
  }
  const settle = async () => Promise.all((await client.ft._list()).map((index) => client.ft.info(index)));
  return { saver: await RedisSaver.fromUrl(url), copy, settle };
}

async function openPostgres() {
  const pool = new Pool({ connectionString: url });
  const saver = new PostgresSaver(pool);
  await saver.setup();
  /** @param {string[]} threads */
  async function copy(threads) {
    for (const table of ["checkpoints", "checkpoint_blobs", "checkpoint_writes"]) {
      await pool.query(`INSERT INTO ${table} SELECT copy.* FROM ${table} AS source, unnest($1::text[]) AS thread,
        jsonb_populate_record(source, jsonb_build_object('thread_id', thread)) AS copy WHERE source.thread_id = $2`, [threads, original]);
    }
  }
  return { saver, copy, settle: () => pool.query("VACUUM ANALYZE") };
}

async function main() {
  const { saver, copy, settle } = await (url.startsWith("redis") ? openRedis() : openPostgres());
  const graph = agent.compile({ checkpointer: saver });
  /** @param {string} thread_id */
  const turn = (thread_id) => graph.invoke({ messages: new HumanMessage(text) }, { configurable: { thread_id } });
  await turn(original);

  const changed = new Set();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, ...numbers] = line.split(" ");
    const threads = numbers.map((number) => `thread-${number}`);
    if (command === "store") {
      await Promise.all(threads.filter((thread) => changed.delete(thread)).map((thread) => saver.deleteThread(thread)));
      await copy(threads);
    } else if (command === "settle") {
      await settle();
    } else {
      assert.equal((await turn(threads[0])).messages.length, 2 * messagesInTurn);
      changed.add(threads[0]);
    }
    console.log("ok");
  }
  process.exit(0);
}

main();
