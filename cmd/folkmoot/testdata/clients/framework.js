// What the frameworks' tests share. The first two members follow, and the third leads.
const assert = require("node:assert/strict");

/** @type {(got: unknown, want: unknown, what?: string) => void} */
const same = assert.deepEqual;

const urls = String(process.env.MEMBERS).split(",").map((address) => `redis://:${process.env.TOKEN}@${address}`);

const topics = ["tea", "coffee", "water"];

// A text's embedding counts each of the topics in it.
/** @param {string} text */
const embed = (text) => topics.map((topic) => text.split(topic).length - 1);

const embeddings = {
  /** @param {string} text */
  embedQuery: async (text) => embed(text),
  /** @param {string[]} texts */
  embedDocuments: async (texts) => texts.map(embed),
};

// The frameworks log many errors and go on, so a test fails on any that is logged.
/** @param {() => Promise<void>} test */
async function run(test) {
  const { error, log } = console;
  console.error = (...args) => {
    error(...args);
    process.exit(1);
  };
  await test();
  log("ok");
  process.exit(0);
}

module.exports = { embeddings, run, same, urls };
