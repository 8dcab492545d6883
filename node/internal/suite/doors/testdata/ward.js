// The story of docs/ward.md, told in the console of three members. Each step builds on the one before.

const assert = require("node:assert/strict");
const { verify } = require("node:crypto");
const { readFile } = require("node:fs/promises");
const { test, after } = require("node:test");
const { office, browser, call, signIn, barriers } = require("./person.js");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

after(async () => (await browser).close());

/** @param {Page | Locator} within @param {string} name */
const press = (within, name) => within.getByRole("button", { name }).click();
/** @param {Page} page @param {string} name */
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
/** @param {Page} page @param {string} words */
const told = (page, words) => page.getByRole("status").getByText(words).waitFor();
/** @param {Page} page @param {string} section @param {string} words */
const row = (page, section, words) => page.locator(`#${section} tbody tr`, { hasText: words });
/** @param {Page} page */
const accessible = async (page) => assert.deepEqual(await barriers(page), []);

/** Presses a button that asks first, and says yes. @param {Page} page @param {Page | Locator} within @param {string} name */
async function confirm(page, within, name) {
  await page.evaluate(() => void (window.confirm = () => true));
  await press(within, name);
}

/** @param {Page} page @param {() => Promise<void>} ask */
async function download(page, ask) {
  const [file] = await Promise.all([page.waitForEvent("download"), ask()]);
  return { name: file.suggestedFilename(), text: await readFile(await file.path(), "utf8") };
}

/** @param {Page} page @param {string} subject */
async function open(page, subject) {
  await follow(page, "Subjects");
  await page.getByLabel("A record number").fill("mrn");
  await page.keyboard.press("Enter");
  await page.locator("#found").getByRole("link", { name: subject, exact: true }).click();
  await page.getByRole("heading", { name: subject, level: 1 }).waitFor();
}

test("a grant lets the pharmacy work for one patient, until it is revoked", async (t) => {
  const page = await signIn(t, "officer");
  await page.goto("/subjects?prefix=mrn");
  await accessible(page);
  await open(page, "MRN-1");
  await row(page, "held", "2/chart:mrn-1:pulse").waitFor();
  await page.getByLabel("Grant to").fill("pharmacy");
  await page.getByLabel("Why they need").fill("this admission");
  await press(page.locator("#grant"), "Grant");
  await row(page, "readers", "this admission").waitFor();
  assert.equal((await call("pharmacy", "task.claim", { team: "ward" })).task.description, "cough syrup");
  await page.reload();
  await row(page, "actors", "pharmacy").getByText("task.claim").waitFor();
  await accessible(page);
  await confirm(page, page, "Revoke grant_1");
  await told(page, "grant_1 is revoked");
  await assert.rejects(call("pharmacy", "memory.retrieve", { agent: "scribe", key: "bed-1" }), /no grant/);
});

test("a doctor lets herself in, and a steward acknowledges it", async (t) => {
  const [lee, officer] = await Promise.all([signIn(t, "lee"), signIn(t, "officer")]);
  await follow(lee, "Subjects");
  await lee.getByLabel("A record number").fill("MRN-2");
  await press(lee, "Open");
  await lee.getByLabel("Why it cannot wait").fill("fell in the night");
  await accessible(lee);
  await press(lee, "Take emergency access");
  await lee.getByText("a sprain").waitFor();
  await accessible(lee);

  const card = officer.locator("article", { hasText: "fell in the night" });
  await card.getByLabel("What you made of it").fill("confirmed with the charge nurse");
  await accessible(officer);
  await press(card, "Acknowledge");
  await told(officer, "emergency_1 is acknowledged");
  await officer.goto("/emergencies");
  await card.getByText("confirmed with the charge nurse").waitFor();
  await accessible(officer);
  await confirm(officer, card, "End it now");
  await lee.getByText("a sprain").waitFor({ state: "detached" });
});

test("an export is a file of one patient's data, and is in the trail", async (t) => {
  const page = await signIn(t, "officer");
  await open(page, "MRN-1");
  const file = await download(page, () => press(page, "Download the export"));
  assert.equal(file.name, "export-MRN-1.jsonl");
  assert.match(file.text, /a cough[^]*"sha256"/);
  assert.doesNotMatch(file.text, /share a room|sprain/);
  await page.reload();
  await row(page, "actors", "officer").getByText("export.take").waitFor();
});

test("a hold on one patient stops their erasure, and that of the note that they share", async (t) => {
  const page = await signIn(t, "officer");
  await open(page, "MRN-2");
  await page.getByLabel("The matter").fill("claim 12");
  await press(page, "Place a hold");
  await row(page, "holds", "claim 12").waitFor();
  await accessible(page);
  await assert.rejects(call("scribe", "memory.forget", { key: "bed-2" }), /legal hold/);
  await open(page, "MRN-1");
  await row(page, "holds", "claim 12").waitFor();
  await follow(page, "Preview the erasure");
  await page.getByText("hold_1").waitFor();
  assert.equal(await page.getByRole("radio").count(), 1);
  await page.goto("/subjects/erase?subject=MRN-2");
  await page.getByText("nothing can be erased").waitFor();
  await follow(page, "Subjects");
  await confirm(page, row(page, "holds", "claim 12"), "Release");
  await told(page, "hold_1 is released");
});

test("an erasure is of what was previewed, waits for every member, and has a receipt", async (t) => {
  const page = await signIn(t, "officer", 409);
  await open(page, "MRN-1");
  await follow(page, "Preview the erasure");
  await row(page, "shared", "scribe/room").waitFor();
  await page.getByLabel("Keep it").check();
  await page.getByLabel("It is kept for good").fill("ticket 41");
  await accessible(page);
  await call("scribe", "memory.stash", { key: "twins", value: 1, ttl: "1d", subjects: ["MRN-1", "MRN-4"] });
  await confirm(page, page, "Erase for good");
  await told(page, "has changed since you saw it");
  await row(page, "shared", "scribe/twins").waitFor();
  assert.equal(await page.getByLabel("It is kept for good").inputValue(), "ticket 41");

  await fetch(office.control + "/stop");
  await confirm(page, page, "Erase for good");
  await row(page, "members", "done").nth(1).waitFor();
  assert.equal(await row(page, "members", "pending").count(), 1);
  assert.doesNotMatch(page.url() + (await page.content()), /MRN-1/i);
  await accessible(page);
  await fetch(office.control + "/resume");
  const file = await download(page, () => follow(page, "Download the receipt"));
  await accessible(page);

  const { statement, signature } = JSON.parse(file.text).receipt;
  const key = (await page.locator("#receipt pre").textContent()) ?? "";
  assert.ok(verify(null, Buffer.from(statement), key, Buffer.from(signature, "base64")));
  assert.deepEqual([JSON.parse(statement).members.length, JSON.parse(statement).kept], [3, { memories: 2 }]);
  await assert.rejects(call("admin", "memory.retrieve", { agent: "scribe", key: "bed-1" }));
  await follow(page, "Erasures");
  await page.getByText("ticket 41").waitFor();
  await accessible(page);
});

test("a steward adds an agent with its host's settings, and a first contract", async (t) => {
  const page = await signIn(t, "officer");
  await follow(page, "Get started");
  await page.getByLabel("name").fill("helper");
  await page.getByLabel("It runs in").selectOption("VS Code");
  await accessible(page);
  await press(page, "Add the agent");
  await page.locator("pre.secret").waitFor();
  await page.keyboard.press("Escape");
  await page.reload();
  await accessible(page);
  const { url, headers } = JSON.parse(await page.locator("pre.secret").innerText()).servers.folkmoot;
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "host", version: "1" } };
  const answer = await fetch(url, {
    method: "POST", headers: { ...headers, "Content-Type": "application/json", Accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
  });
  assert.match(await answer.text(), /serverInfo/);
  await press(page, "I have saved it");
  await page.locator("pre.secret").waitFor({ state: "detached" });

  await follow(page, "Start from a small example");
  await page.getByLabel("in YAML").waitFor();
  await accessible(page);
  await press(page, "Preview");
  await row(page, "losses", "brief.md").first().waitFor();
  await row(page, "gains", "notes/**").first().waitFor();
  await accessible(page);
  await press(page, "Apply");
  await told(page, "Version 1 of the contract is in force");
});
