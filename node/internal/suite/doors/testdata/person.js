// A person at a browser, and the agents around them. console_browser_test.go describes the node in OFFICE.

const assert = require("node:assert/strict");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

/**
 * @type {{chromium: string, origin: string, clock: string, tokens: Record<string, string>, hostile: string,
 *   control: string, forms?: string[]}}
 */
const office = JSON.parse(process.env.OFFICE ?? "");

const wide = { width: 1280, height: 800 };
const narrow = { width: 375, height: 700 };
// A page is drawn again each minute in any case, so a longer wait would hide an update that never came.
const patienceMillis = 55000;

const browser = chromium.launch({
  executablePath: office.chromium,
  chromiumSandbox: process.getuid?.() !== 0, // it cannot start as root
  args: ["--disable-gpu", "--disable-quic"],
});

/** Runs an operation that must succeed. @param {string} who @param {string} operation */
async function call(who, operation, input = {}) {
  const headers = { Authorization: "Bearer " + office.tokens[who], "Content-Type": "application/json" };
  const send = () => fetch(`${office.origin}/v1/${operation}`, { method: "POST", headers, body: JSON.stringify(input) });
  let response = await send();
  // On a busy machine an election may outlast the member's wait for a leader. Nothing was done then.
  for (let tries = 1; response.status === 503 && tries < 10; tries++) response = await send();
  const result = await response.json();
  assert.ok(response.ok, `${operation}: ${result.error?.message}`);
  return result;
}

/**
 * Opens a window with no cookies. Its faults gather each dialog, error, breach of the content policy,
 * request to another origin, and refusal other than those expected.
 * @param {number[]} refusals statuses, or 0 for no answer
 */
async function watchedWindow(refusals, scripts = true) {
  const context = await (await browser).newContext({ baseURL: office.origin, viewport: wide, javaScriptEnabled: scripts });
  context.setDefaultTimeout(patienceMillis);
  const page = await context.newPage();
  const faults = new Set();
  /** @param {string} what */
  const fault = (what) => faults.add(`${page.url()}: ${what}`);
  page.on("pageerror", (error) => fault(String(error.stack)));
  page.on("dialog", (dialog) => {
    fault("a dialog says " + dialog.message());
    return dialog.dismiss();
  });
  page.on("console", (message) => {
    const expected = refusals.some((status) => message.text().includes(status ? "responded with a status of " + status : "net::ERR_"));
    if (message.type() === "error" && !expected) fault(message.text());
  });
  context.on("request", (request) => new URL(request.url()).origin === office.origin || fault("asks for " + request.url()));
  await context.addInitScript(() => addEventListener("securitypolicyviolation", (event) => console.error("breaches", event.violatedDirective)));
  return { page, faults };
}

/** Opens a window for one test, which fails if it has a fault. @param {import("node:test").TestContext} t @param {number[]} refusals */
async function openWindow(t, ...refusals) {
  const { page, faults } = await watchedWindow(refusals);
  t.after(async () => {
    await page.context().close();
    assert.deepEqual([...faults], []);
  });
  return page;
}

/** @param {import("node:test").TestContext} t @param {string} who @param {number[]} refusals */
async function signIn(t, who, ...refusals) {
  const page = await openWindow(t, ...refusals);
  await page.goto((await call(who, "console.link")).path);
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  return page;
}

/** Returns what axe-core finds serious or critical, and whether the page scrolls sideways, narrow and dark and then wide and light. @param {Page} page */
async function barriers(page) {
  const found = [];
  await page.evaluate(axe.source);
  for (const [size, colorScheme] of /** @type {const} */ ([[narrow, "dark"], [wide, "light"]])) {
    await Promise.all([page.setViewportSize(size), page.emulateMedia({ colorScheme })]);
    const problems = await page.evaluate(async () => {
      const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
      const grave = violations.filter((rule) => rule.impact === "serious" || rule.impact === "critical");
      const { scrollWidth, clientWidth } = document.documentElement;
      return grave.map((rule) => `${rule.id}: ${rule.nodes[0].html} ${rule.nodes[0].failureSummary}`).concat(scrollWidth > clientWidth ? ["scrolls sideways"] : []);
    });
    found.push(...problems.map((problem) => `${page.url()}, ${colorScheme} at ${size.width} px: ${problem}`));
  }
  return found;
}

/**
 * Opens every page that links lead to from the first. Those that differ only in an id are of one sort, and
 * of those that differ only in the values of their query it opens one.
 * @param {Page} page @returns {AsyncGenerator<{path: string, status: number | undefined, firstOfSort: boolean}>}
 */
async function* everyPage(page) {
  const found = new Map([["/", new URL(office.origin)]]);
  const sorts = new Set();
  for (const url of found.values()) {
    const response = await page.goto(url.href);
    for (const href of await page.evaluate(() => [...document.links].map((link) => link.href))) {
      const next = new URL(href);
      assert.equal(next.origin, office.origin, `${url} links elsewhere`);
      const key = next.search ? next.pathname.replace(/(?<=.\/).+/, "") + "?" + [...next.searchParams.keys()] : next.pathname;
      // Filters combine without end, so one is not followed from another.
      if (!found.has(key) && !(url.search && next.search)) found.set(key, next);
    }
    const sort = url.pathname.replace(/(?<=.\/).+/, "") + [...url.searchParams.keys()];
    yield { path: url.pathname + url.search, status: response?.status(), firstOfSort: !sorts.has(sort) };
    sorts.add(sort);
  }
}

module.exports = { office, browser, patienceMillis, call, watchedWindow, openWindow, signIn, barriers, everyPage };
