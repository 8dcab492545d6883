// Works through a queue with delays and retries on two followers. The third member leads, and is killed midway.
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");

const total = 120;
const [first, second, leader] = process.env.MEMBERS.split(",");

function connect(address) {
  const [host, port] = address.split(":");
  return { connection: { host, port: Number(port), password: process.env.TOKEN } };
}

const early = [];
let started = 0;

async function work(job) {
  if (++started === total / 3) console.log("kill", leader);
  if (Date.now() < job.timestamp + job.opts.delay) early.push(job.id);
  await sleep(20);
  if (job.data.n % 4 === 0 && job.attemptsMade < 2) throw new Error("not yet");
  return job.data.n ** 2;
}

async function main() {
  const queue = new Queue("squares", connect(first));
  const jobs = await queue.addBulk(Array.from({ length: total }, (_, n) => ({
    name: "square",
    data: { n },
    opts: { delay: n % 3 === 0 ? 25 * n : 0, priority: n % 5, attempts: 5, backoff: { type: "exponential", delay: 50 } },
  })));

  // A job whose last step was lost with the leader comes back as stalled, so look for those often.
  const workers = [first, second].map((address) => new Worker("squares", work, {
    ...connect(address), concurrency: 4, lockDuration: 4000, stalledInterval: 1000, maxStalledCount: 10,
  }).on("error", (error) => console.error(error.message)));

  while ((await queue.getCompletedCount()) < total) {
    assert.deepEqual(await queue.getFailed(), []);
    await sleep(100);
  }
  assert.deepEqual(early, []);
  for (const { id, data } of jobs) {
    const job = await queue.getJob(id);
    assert.equal(job.returnvalue, data.n ** 2);
    assert.ok(data.n % 4 !== 0 || job.attemptsMade >= 3, `job ${id} was not retried`);
  }
  await Promise.all([...workers, queue].map((part) => part.close()));
  console.log("ok");
}

main();
