// Takes every form of the console: half fills it, changes its subject from another client, and sends it.
// The outcome must be what the person chose, or a refusal that keeps their text. Each case is in form_cases.js.

const assert = require("node:assert/strict");
const { test, after } = require("node:test");
const { office, browser, call, watchedWindow, signIn, barriers } = require("./person.js");
const { cases, text } = require("./form_cases.js");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */
/** @typedef {import("./form_cases.js").Case} Case */
/** @typedef {"with scripts" | "without scripts" | "across a lost leader"} Mode */

after(async () => (await browser).close());

/** Asks console_forms_browser_test.go for a new office, or to end its leader. @param {string} path */
async function arrange(path) {
  const response = await fetch(office.control + path);
  assert.ok(response.ok);
  Object.assign(office, await response.json());
}

/** Runs in the page. It shortens the pause between updates, and that of a button which has moved, since neither is under test here. */
function hurry() {
  const [later, animate] = [window.setTimeout, Element.prototype.animate];
  Object.assign(window, { setTimeout: (/** @type {() => void} */ run, millis = 0) => later(run, millis === 1000 ? 50 : millis) });
  Element.prototype.animate = function (frames) {
    return animate.call(this, frames, 0);
  };
}

// A new window costs more than a case does, so all cases share one with scripts and one without.
const [withScripts, withoutScripts] = [true, false].map(async (scripts) => {
  const { page, faults } = await watchedWindow([400, 403, 404, 409, 412, 503, 504], scripts);
  page.removeAllListeners("dialog").on("dialog", (dialog) => dialog.accept());
  await page.addInitScript(hurry);
  return { page, faults };
});

/** Signs someone in at a shared window, for one test. @param {import("node:test").TestContext} t @param {string} who @param {boolean} scripts */
async function borrowWindow(t, who, scripts) {
  const { page, faults } = await (scripts ? withScripts : withoutScripts);
  await page.request.get((await call(who, "console.link")).path, { maxRedirects: 0 });
  t.after(async () => {
    await page.goto("/blank"); // so that the page asks nothing of the next office
    await page.unrouteAll();
    const found = [...faults];
    faults.clear();
    assert.deepEqual(found, []);
  });
  return page;
}

/** Returns all that a form would send, and where. @param {Locator} form */
const contents = (form) => form.evaluate((/** @type {HTMLFormElement} */ node) => [node.getAttribute("action"), ...new FormData(node)]);

/** @param {Locator} form @param {Case} c @returns {Promise<string[]>} what was typed */
async function halfFill(form, c) {
  const typed = [];
  for (const field of await form.locator(":is(input, textarea, select):not([type=hidden], [type=submit])").all()) {
    const [name, type, tag] = await field.evaluate((node) => [node.getAttribute("name") ?? "", node.getAttribute("type"), node.nodeName]);
    const value = c.fields?.[name] ?? (["reason", "answer", "body", "text", "note"].includes(name) ? text : undefined);
    if (value === undefined) continue;
    if (tag === "SELECT") await field.selectOption(value);
    else if (type === "radio" || type === "checkbox") (await field.getAttribute("value")) === value && (await field.check());
    else {
      await field.fill(value);
      if (tag === "INPUT") await field.press("Enter"); // which must send nothing
      await field.press("Escape");
      typed.push(value);
    }
  }
  return typed;
}

/** Waits until the page has been drawn again. @param {Page} page @param {string} who */
async function liveUpdate(page, who) {
  await page.evaluate(() => document.body.setAttribute("data-old", ""));
  await call("admin", "mail.send", { to: who, subject: "News", body: "Not every change has an event of its own." });
  await page.locator("body:not([data-old])").waitFor();
}

/** Presses a button, says yes to its question, and returns the status of the answer. @param {Page} page @param {Locator} button @param {boolean} scripts */
async function send(page, button, scripts) {
  /** @param {Locator} pressed */
  const press = async (pressed) => {
    const answer = page.waitForResponse((response) => response.request().method() === "POST");
    await pressed.click();
    const status = (await answer).status();
    await page.locator("form[aria-busy]").waitFor({ state: "detached" });
    await page.waitForLoadState();
    return status;
  };
  const asksOnAPage = !scripts && (await button.getAttribute("name")) === "confirm";
  const status = await press(button);
  return asksOnAPage ? press(page.getByRole("button", { name: "Yes, go on" })) : status;
}

/** @param {import("node:test").TestContext} t @param {string} action @param {Case} c @param {Mode} mode */
async function exercise(t, action, c, mode) {
  const scripts = mode !== "without scripts";
  await arrange(mode === "across a lost leader" ? "/office?members=3" : "/office" + (c.bare ? "?bare=true" : ""));
  await c.prepare?.();
  const who = c.who ?? "admin";
  const page = await borrowWindow(t, who, scripts);
  // An update may rightly take away a form that has nothing to fill in, so the person must be quicker than it.
  if (c.untouched) await page.route(/\/live\?/, () => {});
  await page.goto(c.page);
  await c.reach?.(page);
  await page.waitForLoadState();
  let posts = 0;
  page.removeAllListeners("request").on("request", (request) => request.method() === "POST" && posts++);

  const form = page.locator(`main form:is([action="${action}"], :has([formaction="${action}"]))`)
    .filter(c.subject ? { has: page.locator(`[type=hidden][value="${c.subject}"]`) } : { hasText: c.label });
  const isDefault = (await form.getAttribute("action")) === action;
  const button = form.locator(isDefault ? "button:not([formaction], [type=button])" : `button[formaction="${action}"]:not([name=renew])`);
  const typed = await halfFill(form, c);
  const filled = await contents(form);
  assert.equal(posts, 0, "Enter has sent the form");

  if (mode === "across a lost leader") await arrange("/end-leader");
  await c.change();
  if (scripts && !c.untouched && !(await page.locator("[data-still]").count())) {
    await liveUpdate(page, who);
    assert.deepEqual(await contents(form), filled, "an update has altered the form");
    if (c.refusal && JSON.stringify(filled).includes("if_seen")) await form.getByText("has changed").waitFor();
  }

  const status = await send(page, button, scripts);
  const notices = page.locator("#notices");
  if (c.refusal) {
    await notices.locator(".bad > p").getByText(c.refusal).waitFor();
    assert.ok(status >= 400, `the status is ${status}`);
    const kept = (await form.count()) ? JSON.stringify(await contents(form)) : await notices.innerText();
    for (const value of typed) assert.ok(kept.includes(JSON.stringify(value).slice(1, -1)) || kept.includes(value), `"${value}" is lost`);
    if (mode === "across a lost leader") assert.deepEqual(await barriers(page), []);
    assert.ok(!(await c.done()), "it was refused, and done all the same");
    if (!c.notice) return;
    await send(page, button, scripts); // now that the person has seen the change
  }
  if (c.notice) await page.locator("main").getByText(c.notice).first().waitFor();
  assert.ok(await c.done(), "the outcome is not what the person chose");
}

for (const name of office.forms ?? []) {
  const [c, action] = [cases[name], name.split(" ")[1]];
  /** @type {Mode[]} */
  const modes = ["with scripts", "without scripts"];
  for (const mode of c?.failover ? [...modes, /** @type {Mode} */ ("across a lost leader")] : modes) {
    test(`${name}, ${mode}`, (t) => exercise(t, action, c ?? assert.fail("form_cases.js has no case for this form"), mode));
  }
}

test("a person who has read a change again decides in one go", async (t) => {
  await arrange("/office");
  const page = await borrowWindow(t, "boss", true);
  await page.goto("/");
  const card = page.locator("#conflict-con_1");
  await card.getByLabel("rec_2").check();
  await card.getByLabel("Reason").fill(text);
  await cases["cards.part.html /do/conflict.resolve"].change();
  await card.getByText("This has changed since you began (its options)").waitFor();
  await card.getByRole("button", { name: "I have read it again" }).click();
  await card.getByLabel("opt_2").waitFor();
  await card.getByRole("button", { name: "Resolve" }).click();
  await page.getByText("con_1 is settled for rec_2").waitFor();
  assert.equal((await call("boss", "conflict.show", { id: "con_1" })).reason, text);
});

test("an Enter that is doubled or held does not send a refused form again, for its new version", async (t) => {
  await arrange("/office");
  const page = await signIn(t, "boss", 409);
  const card = page.locator("article[id^=pattern-old]");
  const promote = card.getByRole("button", { name: "Promote" });
  await card.getByLabel("Reason").fill(text);
  await cases["cards.part.html /do/pattern.promote"].change();
  await card.getByText("has changed since you began").waitFor();
  const second = await promote.evaluateHandle((/** @type {HTMLButtonElement} */ button) => ({
    sent: new Promise((resolve) => new MutationObserver((_, observer) => {
      observer.disconnect();
      button.form?.requestSubmit(button); // as Enter does, at the instant of the refusal
      resolve(button.form?.hasAttribute("aria-busy"));
    }).observe(document.getElementById("notices") ?? document, { childList: true })),
  }));
  await promote.focus();
  await page.keyboard.down("Enter");
  assert.equal(await second.evaluate(({ sent }) => sent), false);

  await promote.click({ trial: true }); // which waits until the button works again
  await promote.evaluate((button) => button.addEventListener("click", () => console.error("the key's repeat has pressed it")));
  await page.keyboard.down("Enter");
  assert.equal((await call("admin", "pattern.get", { id: "old" })).version, 1);
});

test("a new token outlasts Escape and later notices", async (t) => {
  await arrange("/office");
  const page = await borrowWindow(t, "admin", true);
  await page.goto("/identities");
  for (const name of ["one", "two"]) {
    await page.locator("#add [name=name]").fill(name);
    await page.getByRole("button", { name: "Add", exact: true }).click();
    await page.getByText(`Added. ${name} is`).waitFor();
    await page.keyboard.press("Escape");
  }
  assert.equal(await page.locator(".secret").count(), 2);
  await page.getByRole("button", { name: "I have copied it" }).first().click();
  assert.equal(await page.locator(".secret").count(), 1);
});
