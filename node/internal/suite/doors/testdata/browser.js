// The console in Chromium. These share one node, so those that only look come first.

const assert = require("node:assert/strict");
const { test, after } = require("node:test");
const { office, browser, call, openWindow, signIn, barriers, everyPage } = require("./person.js");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

after(async () => (await browser).close());

/** @param {Page} page @param {string} id the start of the card's own */
const card = (page, id) => page.locator(`article[id^="${id}"]`);
/** @param {Page | Locator} within @param {string} name */
const button = (within, name) => within.getByRole("button", { name, exact: true });
/** @param {Page} page @param {string} words */
const told = (page, words) => page.getByRole("status").getByText(words).waitFor();
/** @param {Locator} element */
const focused = (element) => element.evaluate((node) => node === document.activeElement);
/** @param {string} who @param {string} id */
const stage = (who, id) => call(who, "pattern.stage", { id, type: "tip", name: "Pattern " + id, reasoning: "It worked.", confidence: 0.8 });

test("a link signs in once", async (t) => {
  const { path } = await call("boss", "console.link");
  const first = await openWindow(t);
  await first.goto(path);
  await first.getByRole("heading", { name: "Decisions" }).waitFor();
  assert.equal(first.url(), office.origin + "/");
  assert.equal(await first.evaluate(() => document.cookie), "");

  const second = await openWindow(t, 401);
  await second.goto(path);
  await told(second, "That link has been used");
  assert.deepEqual(await barriers(second), []);

  await button(first, "Sign out").click();
  await first.getByRole("heading", { name: "Sign in" }).waitFor();
});

test("every page keeps markup as text, fits a phone and is accessible", async (t) => {
  const page = await signIn(t, "admin");
  const problems = [];
  const quoting = new Set();
  for await (const { path, status, firstOfSort } of everyPage(page)) {
    if (status !== 200) problems.push(`${path} answers ${status}`);
    if (await page.locator("body script, img[src=x]").count()) problems.push(`${path} holds an agent's markup`);
    if ((await page.locator("main").innerText()).includes("<script>")) quoting.add(path.split(/[/?]/)[1]);
    if (firstOfSort) problems.push(...(await barriers(page)));
  }
  const boss = await signIn(t, "boss"); // who has every kind of card
  problems.push(...(await barriers(boss)));
  assert.deepEqual(problems, []);
  for (const part of ["", "conflicts", "proposals", "runs", "memories", "library", "sessions", "work", "documents", "identities", "audit"]) {
    assert.ok(quoting.has(part), `no page under /${part} shows the markup as text`);
  }
});

test("the box on any page searches everything", async (t) => {
  const page = await signIn(t, "admin");
  await page.getByLabel("Search everything").fill("script");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "mem_1" }).waitFor();
  assert.deepEqual(await barriers(page), []);
});

test("an observer has no button, and a forged request is refused", async (t) => {
  const page = await signIn(t, "eye", 403, 404);
  for await (const { path } of everyPage(page)) {
    assert.equal(await page.locator("main form[method=post]").count(), 0, path);
  }
  await page.goto("/library/twin");
  const csrf = await page.locator("[name=csrf]").inputValue();
  /** @param {Page} from @param {string} operation @param {string} fields */
  const forge = (from, operation, fields) =>
    from.evaluate(async ([url, form]) => (await fetch(url, { method: "POST", body: new URLSearchParams(form) })).status, ["/do/" + operation, `${fields}&csrf=${csrf}`]);
  assert.equal(await forge(page, "pattern.promote", "id=twin"), 403);
  assert.equal(await forge(page, "proposal.approve", "id=prop_1"), 404);
  assert.equal(await forge(page, "gate.approve", "run=run_1&gate=review"), 403);
  assert.equal(await forge(await signIn(t, "boss", 403), "pattern.promote", "id=twin"), 403, "another session's token");
  assert.equal((await call("admin", "pattern.get", { id: "twin" })).status, "staged");
});

test("news arrives with no reload, and leaves the typing and the focus alone", async (t) => {
  const page = await signIn(t, "boss");
  const reason = card(page, "pattern-twin").getByLabel("Reason");
  await card(page, "pattern-twin").getByText("Context").click();
  await reason.pressSequentially("Half a th");

  await call("clerk", "escalation.raise", { to: "boss", text: "News " + office.hostile }); // above the field
  await stage("ann", "fresh"); // and below it
  await page.getByText("News " + office.hostile).waitFor();
  await card(page, "pattern-fresh").waitFor();
  await call("val", "pattern.reject", { id: "fresh" });
  await card(page, "pattern-fresh").waitFor({ state: "detached" });

  await page.keyboard.type("ought");
  assert.equal(await reason.inputValue(), "Half a thought");
  assert.equal(await card(page, "pattern-twin").locator("details[open]").count(), 1);
  assert.equal(await page.locator("body script, img[src=x]").count(), 0);
});

test("a page says so while it is out of touch, and no longer", async (t) => {
  const page = await signIn(t, "boss", 0);
  await page.route(/./, (route) => route.abort());
  await stage("ann", "unseen"); // ends the request that already waits
  await page.locator("body.offline").waitFor();
  await page.unrouteAll();
  await card(page, "pattern-unseen").waitFor();
  assert.equal(await page.locator("body.offline").count(), 0);
});

test("a refused form keeps what was typed", async (t) => {
  const page = await signIn(t, "admin", 409);
  await page.goto("/identities");
  await page.getByLabel("Name", { exact: true }).fill("ann");
  await button(page, "Add").click();
  await told(page, "the identity ann exists");
  assert.equal(await page.getByLabel("Name", { exact: true }).inputValue(), "ann");
  assert.ok(await focused(button(page, "Add")));
  assert.deepEqual(await barriers(page), []);
});

test("a pattern is promoted, and a proposal approved", async (t) => {
  const page = await signIn(t, "boss");
  await card(page, "proposal-prop_1").getByLabel("Reason").fill("Agreed");
  await button(card(page, "pattern-twin"), "Promote").click();
  await told(page, "twin is in the library");
  assert.equal(await card(page, "pattern-twin").count(), 0);
  assert.equal((await call("ann", "pattern.get", { id: "twin" })).validated_by, "boss");

  await button(card(page, "proposal-prop_1"), "Approve").click();
  await told(page, "prop_1 is approved");
  assert.equal((await call("boss", "doc.read", { path: "goals.md" })).content, office.hostile);
  assert.equal((await call("boss", "proposal.show", { id: "prop_1" })).answer, "Agreed");
});

test("a double click decides one card, not also the next", async (t) => {
  for (const id of ["row_1", "row_2"]) await stage("ann", id);
  const page = await signIn(t, "boss");
  await page.goto("/?kind=pattern");
  const next = await button(card(page, "pattern-row_2"), "Promote").elementHandle();
  const seen = await page.evaluateHandle((moving) => ({
    onceMoved: new Promise((resolve) => {
      const look = () => document.querySelector("[id^=pattern-row_1]") || resolve(moving && getComputedStyle(moving).pointerEvents);
      new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
    }),
  }), next);
  await button(card(page, "pattern-row_1"), "Promote").click();
  assert.equal(await seen.evaluate(({ onceMoved }) => onceMoved), "none");
  await button(card(page, "pattern-row_2"), "Promote").click(); // a moment later it works
  await told(page, "row_2 is in the library");
});

test("a gate is released by keyboard alone, and the blocked agent goes on", async (t) => {
  let released = false;
  const agent = call("clerk", "gate.request", { run: "run_1", gate: "review", wait: "5m" }).then(() => {
    released = true;
    return call("clerk", "run.finish", { id: "run_1" });
  });
  const page = await signIn(t, "boss");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter"); // skips to the content
  for (let tabs = 0; !(await focused(card(page, "run-run_1").getByLabel("Reason"))); tabs++) {
    assert.ok(tabs < 12, "Tab does not reach the gate");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.type("Looks\n right"); // Enter in the field chooses no verdict
  await page.keyboard.press("Tab");
  assert.ok(!released);
  await page.keyboard.press("Enter");
  await told(page, "run_1 has passed its review gate");
  assert.ok(await focused(page.getByRole("main")));
  assert.equal((await agent).state, "finished");
  assert.equal((await call("boss", "run.show", { id: "run_1" })).gates[0].reason, "Looks right");
});

test("an idle session's page clears itself, live or still", async (t) => {
  const [live, still] = await Promise.all([signIn(t, "boss", 401), signIn(t, "admin", 401)]);
  await still.clock.install();
  await still.goto("/audit/verify");

  await fetch(office.clock + "?advance=10m");
  await stage("ann", "late"); // an update is no sign of life
  await card(live, "pattern-late").waitFor();
  await fetch(office.clock + "?advance=6m");
  await still.clock.fastForward("16:00");
  await stage("ann", "later");
  for (const page of [live, still]) {
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    assert.equal(await page.locator("header, article, dl").count(), 0);
  }
});
