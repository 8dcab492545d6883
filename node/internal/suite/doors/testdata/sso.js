// Single sign-on through a real provider, in Chromium and with `folkmoot login`. sso_browser_test.go sets the cluster up.

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { test, before, after } = require("node:test");
const { office, browser, patienceMillis, call, barriers } = require("./person.js");
const { startProvider } = require("./provider.js");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("node:test").TestContext} TestContext */

const files = process.env.FILES ?? "";
// Under this name the console is another site than the provider, as it is in a hospital.
const site = office.origin.replace("127.0.0.1", "localhost");
const provider = startProvider([site, office.origin].map((origin) => origin + "/sign-in/callback"));
const savedLogin = files + "/config/folkmoot/login.json";

before(async () => {
  await call("admin", "identity.add", { name: "ann", kind: "human", tier: "validator", sso: "u-ann" });
  await call("admin", "identity.add", { name: "gone", kind: "human", sso: "u-gone" });
  await call("admin", "identity.update", { name: "gone", disabled: true });
  fs.writeFileSync(files + "/xdg-open", `#!/bin/sh\nprintf %s "$1" > ${files}/opened\n`, { mode: 0o700 });
});
after(async () => {
  provider.stop();
  await (await browser).close();
});

/** @param {TestContext} t @param {string} address */
async function open(t, address, javaScriptEnabled = true) {
  const context = await (await browser).newContext({ ignoreHTTPSErrors: true, javaScriptEnabled });
  context.setDefaultTimeout(patienceMillis);
  t.after(() => context.close());
  const page = await context.newPage();
  await page.goto(address);
  return page;
}

/** Answers the provider's page. @param {Page} page @param {string} sub */
async function prove(page, sub) {
  await page.getByLabel("Name").fill(sub);
  await page.getByRole("button", { name: "Continue" }).click();
}

/** @param {Page} page @param {string} sub */
async function signIn(page, sub) {
  await page.getByRole("link", { name: "Sign in with your organisation" }).click();
  await prove(page, sub);
}

/** Waits for some words, and checks that the page is accessible. @param {Page} page @param {string} words */
async function shows(page, words) {
  await page.getByText(words).first().waitFor();
  await page.waitForLoadState();
  assert.deepEqual(await barriers(page), []);
}

/** Starts the program at a terminal, which script(1) gives it. @param {TestContext} t @param {string} args */
function run(t, args) {
  const env = { PATH: files + ":" + process.env.PATH, XDG_CONFIG_HOME: files + "/config", HOME: files };
  const child = spawn("script", ["-qec", "folkmoot " + args, "/dev/null"], { env });
  t.after(() => child.kill());
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  const ended = once(child, "close").then(([status]) => ({ status, output }));
  /** Returns the address that it prints, once it waits for a code. */
  async function address() {
    while (!output.includes("paste it here")) {
      await Promise.race([once(child.stdout, "data"), ended.then(() => assert.fail(output))]);
    }
    return output.match(/https:\S+/)?.[0] ?? "";
  }
  return { ended, address, paste: (/** @type {string} */ code) => child.stdin.write(code + "\r") };
}

const login = `login --url ${office.origin} --ca-file ${files}/ca.pem`;

/** Logs in with a browser on another computer. @param {TestContext} t @param {string} sub */
async function loginByCode(t, sub) {
  const terminal = run(t, login + " --no-open");
  const page = await open(t, await terminal.address());
  await prove(page, sub);
  const code = await page.locator(".secret").innerText();
  terminal.paste(code);
  return { ...(await terminal.ended), page, code };
}

test("a person signs in to the console, works at every member and signs out", async (t) => {
  const page = await open(t, site + "/library?query=a+b");
  await shows(page, "Sign in to Folkmoot");
  await signIn(page, "u-ann");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  assert.equal(page.url(), site + "/library?query=a+b");
  for (let members = 0; members < 3; members++) assert.equal((await page.goto(site + "/memories"))?.status(), 200);
  await page.getByRole("button", { name: "Sign out" }).click();

  await signIn(page, "u-ann"); // under the hipaa profile the provider asks again
  await page.getByRole("button", { name: "Sign out" }).waitFor();
});

test("a steward enters a person's sub on the Identities page", async (t) => {
  await call("admin", "identity.add", { name: "boss", kind: "human", tier: "steward", sso: "u-boss" });
  await call("admin", "identity.add", { name: "bob", kind: "human" });
  const page = await open(t, site + "/identities?edit=bob");
  await signIn(page, "u-boss");
  await page.getByLabel("Sign-on ID").fill("u-bob");
  await shows(page, "Sign-on ID");
  await Promise.all([page.waitForResponse(/do\/identity.update/), page.getByRole("button", { name: "Save" }).click()]);
  assert.equal((await call("admin", "identity.update", { name: "bob" })).sso, "u-bob");
});

test("it works with scripts off", async (t) => {
  const page = await open(t, site, false);
  await signIn(page, "u-ann");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
});

const refusals = [
  { what: "a wrong audience", sub: "u-ann", fault: { client: "payroll" }, words: "expected audience" },
  { what: "an expired token", sub: "u-ann", fault: { expiresAt: Math.floor(Date.now() / 1000) - 60 }, words: "ID token has expired" },
  { what: "an unknown person", sub: "u-<b>new", words: "u-<b>new" },
  { what: "a disabled person", sub: "u-gone", words: "gone is disabled" },
];
for (const { what, sub, fault, words } of refusals) {
  test(what + " is refused", async (t) => {
    Object.assign(provider.fault, fault);
    const page = await open(t, site);
    await signIn(page, sub);
    await shows(page, words);
    assert.equal((await page.goto(site + "/library"))?.status(), 401);

    Object.assign(provider.fault, fault);
    const { status, output } = await loginByCode(t, sub);
    assert.ok(status !== 0 && output.includes(words), output);
    assert.ok(!fs.existsSync(savedLogin));
  });
}

test("a code is refused the second time, even with the cookie of its sign-in", async (t) => {
  const page = await open(t, site);
  await page.getByRole("link", { name: "Sign in with your organisation" }).click();
  await page.getByLabel("Name").waitFor();
  const begun = await page.context().cookies(site);
  const callback = page.waitForRequest(/sign-in\/callback\?/);
  await prove(page, "u-ann");
  await page.getByRole("button", { name: "Sign out" }).waitFor();

  await page.context().clearCookies();
  await page.context().addCookies(begun);
  await page.goto((await callback).url());
  await shows(page, "the issuer refused the code");
  assert.equal((await page.goto(site + "/library"))?.status(), 401);
});

test("a terminal with no browser logs in by a code, which works once", async (t) => {
  const { output, page, code } = await loginByCode(t, "u-ann");
  assert.match(output, /Logged in .* as ann \(human validator\)/);
  await shows(page, "Paste this into your terminal");
  assert.ok(!fs.existsSync(files + "/opened"));

  const second = run(t, login + " --no-open");
  await second.address();
  second.paste(code);
  assert.match((await second.ended).output, /the issuer refused the code/);
});

test("a terminal opens the browser, logs in after a click, and logs out for good", async (t) => {
  const terminal = run(t, login);
  await terminal.address();
  const page = await open(t, fs.readFileSync(files + "/opened", "utf8"));
  await prove(page, "u-ann");
  await shows(page, "Sign in at your terminal?");
  await page.getByRole("link", { name: "Sign the terminal in" }).click();
  await page.getByText("You can close this page").waitFor();
  assert.match((await terminal.ended).output, /Logged in .* as ann/);
  assert.match((await run(t, "whoami --field name").ended).output, /^ann/);

  office.tokens.ann = JSON.parse(fs.readFileSync(savedLogin, "utf8")).token;
  await call("ann", "whoami");
  await run(t, "logout").ended;
  await assert.rejects(call("ann", "whoami"), /single sign-on has ended/);
});

test("the trail has the sign-ins and the refusals", async () => {
  const { items } = await call("admin", "audit.list", { op: "signin", limit: 100 });
  const seen = items.map((/** @type {Record<string, string>} */ r) => `${r.door} ${r.outcome} ${r.actor ?? ""} ${r.detail ?? ""}`);
  for (const door of ["console", "cli"]) {
    for (const words of ["ok ann", "the issuer refused the code", ...refusals.map((refusal) => refusal.words)]) {
      assert.ok(seen.some((/** @type {string} */ line) => line.startsWith(door) && line.includes(words)), `${door}: ${words}`);
    }
  }
});
