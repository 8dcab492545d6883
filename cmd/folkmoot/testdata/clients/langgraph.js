// Both savers pause a graph for a person. The leader is killed, and the graphs resume on the other members.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const { Annotation, Command, START, StateGraph, interrupt } = require("@langchain/langgraph");
const { RedisSaver } = require("@langchain/langgraph-checkpoint-redis");
const { ShallowRedisSaver } = require("@langchain/langgraph-checkpoint-redis/shallow");
const { run, same, urls } = require("./framework.js");

const [first, second, leader] = urls;

const State = Annotation.Root({
  log: Annotation({ reducer: (/** @type {string[]} */ log, /** @type {string[]} */ more) => log.concat(more), default: () => [] }),
});

let drafts = 0;

const order = new StateGraph(State)
  .addNode("draft", () => ({ log: [`draft ${++drafts}`] }))
  .addNode("review", () => ({ log: [`review: ${interrupt("approve?")}`] }))
  .addNode("send", () => ({ log: ["sent"] }))
  .addEdge(START, "draft")
  .addEdge("draft", "review")
  .addEdge("review", "send");

/** @template T @param {AsyncIterable<T>} items */
async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

run(async () => {
  const cases = [
    { Saver: RedisSaver, thread_id: "MRN-1:full", draft: "draft 1", steps: [3, 2, 1, 0, -1] },
    { Saver: ShallowRedisSaver, thread_id: "MRN-1:shallow", draft: "draft 2", steps: [3] },
  ];
  const survivors = [];
  for (const { Saver, thread_id } of cases) {
    const checkpointer = await Saver.fromUrl(leader);
    const paused = await order.compile({ checkpointer }).invoke({ log: ["asked"] }, { configurable: { thread_id } });
    assert.match(JSON.stringify(paused), /"__interrupt__":.*"approve\?"/);
    await checkpointer.end();
    survivors.push(await Promise.all([first, second].map((url) => Saver.fromUrl(url))));
  }

  console.log("kill", new URL(leader).host);
  await once(process.stdin, "data");

  for (const [i, { thread_id, draft, steps }] of cases.entries()) {
    const thread = { configurable: { thread_id } };
    const [writer, reader] = survivors[i].map((checkpointer) => order.compile({ checkpointer }));
    const paused = await reader.getState(thread);
    same([paused.values.log, paused.next], [["asked", draft], ["review"]]);
    same(paused.tasks[0].interrupts.map(({ value }) => value), ["approve?"]);

    const log = ["asked", draft, "review: yes", "sent"];
    same(await writer.invoke(new Command({ resume: "yes" }), thread), { log });
    const history = await all(reader.getStateHistory(thread));
    same(history.map(({ metadata }) => metadata?.step), steps);
    same(history.map(({ values }) => values.log), steps.map((step) => log.slice(0, step + 1)));
  }
  same(drafts, 2, "a step ran again");

  const [[full, other], [shallow]] = survivors;
  const thread = { configurable: { thread_id: "MRN-1:full" } };
  /** @param {object} config @param {object} [options] */
  const stepsOf = async (config, options) => (await all(other.list(config, options))).map(({ metadata }) => metadata?.step);
  same(await stepsOf(thread, { filter: { source: "loop", step: 1 } }), [1]);
  same(await stepsOf(thread, { filter: { source: "input" } }), [-1]);
  const newest = await all(other.list(thread, { limit: 2 }));
  same(await stepsOf(thread, { before: newest[1].config }), [1, 0, -1]);

  await full.deleteThread("MRN-1:full");
  same(await other.getTuple(thread), undefined);
  same((await all(shallow.list({}))).map(({ config }) => config.configurable?.thread_id), ["MRN-1:shallow"]);
  await shallow.deleteThread("MRN-1:shallow");
  same(await stepsOf({}), []);
});
