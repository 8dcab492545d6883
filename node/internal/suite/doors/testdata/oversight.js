// Watching agents and the trail in Chromium, on the node that startClinic fills.

const assert = require("node:assert/strict");
const { test, after } = require("node:test");
const { setTimeout } = require("node:timers/promises");
const { browser, call, signIn, barriers } = require("./person.js");

after(async () => (await browser).close());

/** Prompts a new agent and takes its turn. Returns its page, and what makes it say more. @param {string} name */
async function startStreaming(name) {
  await call("ann", "agent.ctl", { session: "planner", command: "stop" }); // or its turn would be the next
  const agent = await call("ann", "agent.spawn", { name, text: "Count." });
  const { fence } = await call("gpu", "turn.claim", { backends: ["local"], lease: "5m" });
  let seq = 0;
  /** @param {string} last */
  const say = (last) => call("gpu", "turn.record", { agent: agent.id, fence, seq: ++seq, text: "And so on.\n".repeat(80) + last + "\n" });
  return { path: `/agents/${agent.session_id}/${agent.id}`, say };
}

test("the chat follows its end, and Stop stays where it is and takes the first click", async (t) => {
  const { path, say } = await startStreaming("counter");
  const page = await signIn(t, "sam");
  await page.goto(path);
  const stop = page.getByRole("button", { name: "Stop it" });
  const chat = page.getByRole("region", { name: "The chat" });
  const place = await stop.boundingBox();
  /** Returns how much of the chat is above its window, and how much below. */
  const unseen = () => chat.evaluate((box) => {
    const [outer, inner] = [box, box.children[0]].map((element) => element.getBoundingClientRect());
    return { above: Math.round(outer.top - inner.top), below: Math.round(inner.bottom - outer.bottom) };
  });
  /** @param {string} words */
  const arrives = (words) => say(words).then(() => chat.getByText(words).waitFor());

  await arrives("First mark");
  await arrives("Second mark");
  assert.ok((await unseen()).above > 1000 && (await unseen()).below <= 1, JSON.stringify(await unseen()));
  assert.deepEqual(await barriers(page), []);

  await chat.evaluate((box) => box.scrollBy(0, -600));
  const { above } = await unseen();
  await arrives("Third mark");
  assert.equal((await unseen()).above, above, "one who has scrolled back keeps their place");

  await arrives("Last mark");
  assert.ok(place);
  assert.deepEqual(await stop.boundingBox(), place);
  await page.mouse.click(place.x + 9, place.y + 9); // at once, and with none of a locator's retries
  await page.getByRole("status").getByText("Stopped 1 turn").waitFor();
  assert.equal((await say("Too late")).held, false);
});

test("a search from the trail's first page includes reads", async (t) => {
  await call("eye", "memory.show", { id: "mem_1" });
  // A read reaches the trail a little after its answer, and a page of results stands still.
  while (!(await call("sam", "audit.list", { actor: "eye", op: "memory.show" })).items.length) await setTimeout(50);
  const page = await signIn(t, "sam");
  await page.goto("/audit");
  await page.getByLabel("Who").fill("eye");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "memory.show" }).waitFor();
});

test("the pages for looking back fit a phone and are accessible", async (t) => {
  const page = await signIn(t, "lena", 404);
  const problems = [];
  for (const path of ["/escalations", "/flags", "/mail", "/library/index?from=1&to=3", "/work/night", "/nowhere", "/conflicts/con_1"]) {
    await page.goto(path);
    problems.push(...(await barriers(page)));
  }
  assert.deepEqual(problems, []);
  await page.setViewportSize({ width: 375, height: 700 });
  const grid = page.getByRole("group", { name: "The evidence in con_1" });
  assert.ok(await grid.evaluate((box) => box.scrollWidth <= box.clientWidth), "the evidence scrolls sideways");
});

for (const [who, change] of /** @type {const} */ ([["sam", { tier: "observer" }], ["sam", { disabled: true }], ["aud", { disabled: true }]])) {
  test(`a filtered trail leaves the screen of ${who} after ${JSON.stringify(change)}`, async (t) => {
    await call("admin", "identity.update", { name: "sam", tier: "steward" });
    const page = await signIn(t, who, 401, 403);
    await page.goto("/audit?actor=ann");
    const rows = page.getByRole("region", { name: "Records" });
    await rows.waitFor();
    await call("admin", "identity.update", { name: who, ...change });
    await rows.waitFor({ state: "detached" });
  });
}
