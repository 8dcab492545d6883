// One case for each form, under its template's file and where it posts. forms.js runs them, each in an office of its own.

const { office, call } = require("./person.js");

/**
 * @typedef {object} Case
 * @property {string} page where the form is
 * @property {string} [who] fills it in, by default admin
 * @property {string} [subject] the value of a hidden field, if the page has several such forms
 * @property {string} [label] is on its button, if no hidden field tells it from others
 * @property {boolean} [bare] starts from a new node in place of the office
 * @property {() => Promise<unknown>} [prepare] adds what the office lacks
 * @property {(page: import("playwright-core").Page) => Promise<unknown>} [reach] goes on from the page to the form
 * @property {Record<string, string>} [fields] what to enter, besides the text that goes in a reason or the like
 * @property {boolean} [untouched] is set if the form has nothing to fill in
 * @property {() => Promise<unknown>} change is what another client does meanwhile
 * @property {string} [refusal] is what the form is then refused with
 * @property {string} [notice] is what the page says once it is done; after a refusal, on a second try
 * @property {() => Promise<boolean>} done reports whether what the person chose has happened
 * @property {boolean} [failover] also runs it across the loss of the leader
 */

const text = `Half a "thought" <b>`;

/** @param {string} who @param {string} operation @param {object} input */
const does = (who, operation, input) => () => call(who, operation, input);
/** @param {(() => Promise<unknown>)[]} steps */
const inTurn = (...steps) => async () => {
  for (const step of steps) await step();
};
/** Reports whether a read gives all these values, at any depth. @param {string} operation @param {object} input @param {object} values */
const shows = (operation, input, values, who = "admin") => async () => {
  const result = JSON.stringify(await call(who, operation, input));
  return Object.entries(values).every(([name, value]) => result.includes(`"${name}":${JSON.stringify(value)}`));
};
/** @param {() => Promise<boolean>} condition */
const not = (condition) => async () => !(await condition());
/** @param {string} name @param {object} rights */
const hire = (name, rights) => async () => (office.tokens[name] = (await call("admin", "identity.add", { name, ...rights })).token);

const colleague = hire("colleague", { kind: "human", tier: "steward", roles: ["boss"] });
const revisedAgain = inTurn(does("val", "pattern.reject", { id: "old" }), does("clerk", "pattern.revise", { id: "old", reasoning: "Unseen." }));
const askedAgain = inTurn(
  does("colleague", "gate.reject", { run: "run_1", gate: "review", reason: "More." }),
  does("clerk", "doc.write", { path: "plan.md", content: "Unseen." }),
  does("clerk", "gate.request", { run: "run_1", gate: "review" }),
);
const remembered = does("ann", "memory.remember", { text: "Five grams" });
const corrected = does("ann", "memory.remember", { text: "Five milligrams", supersedes: "mem_1" });
const deprecated = does("colleague", "pattern.deprecate", { id: "old" });
const promoted = does("colleague", "identity.update", { name: "ann", tier: "validator" });
const diedAgain = inTurn(
  does("ann", "task.retry", { id: "task_1" }),
  async () => call("ann", "task.fail", { id: "task_1", fence: (await call("ann", "task.claim", { team: "t" })).fence, reason: "Unseen." }),
);

const about = "/subjects/about?subject=jane";
/** @param {string} key */
const noted = (key) => does("admin", "memory.stash", { key, value: "a cough", subjects: ["jane"] });
const emergency = inTurn(
  noted("bed"),
  async () => call("admin", "access.revoke", { id: (await call("admin", "access.list")).items[0].id }),
  hire("lee", { kind: "human" }),
);
const emergencyTaken = inTurn(colleague, emergency, does("lee", "access.emergency", { subject: "jane", reason: "Bleeding." }));
/** @param {string} who */
const grantOf = async (who) => (await call("admin", "access.list", { to: who })).items.find((/** @type {{to: string}} */ g) => g.to === who).id;
const held = does("colleague", "hold.place", { subject: "jane", reason: "A claim." });
const draft = "roles:\n  mine: {writes: [mine.md]}\n";
const applied = does("admin", "contract.apply", { content: "roles:\n  theirs: {writes: [theirs.md]}\n" });

/** @param {string} page @param {string} label @returns {Case} */
const revoke = (page, label) => ({
  page, label, untouched: true, prepare: emergencyTaken, refusal: "there is no grant",
  change: inTurn(
    async () => call("colleague", "access.revoke", { id: await grantOf("lee") }),
    does("colleague", "access.grant", { to: "lee", subject: "jane", reason: "Unseen." }),
  ),
  done: not(shows("access.list", { to: "lee" }, { reason: "Unseen." })),
});
/** @param {string} page @returns {Case} */
const retry = (page) => ({
  page, untouched: true, change: diedAgain, refusal: "(its attempts)",
  notice: "task_1 is pending again", done: shows("task.show", { id: "task_1" }, { state: "pending" }),
});
/** @param {string} page @returns {Case} */
const cancel = (page) => ({
  page, untouched: true, change: does("ann", "task.retry", { id: "task_1" }), refusal: "it is now pending",
  done: shows("task.show", { id: "task_1" }, { state: "cancelled" }),
});

/** @type {Record<string, Case>} */
const cases = {
  "cards.part.html /do/pattern.promote": {
    who: "boss", page: "/", subject: "old", change: revisedAgain, refusal: "(its content)",
    notice: "old is in the library", done: shows("pattern.get", { id: "old" }, { by: "boss", reason: text }),
  },
  "cards.part.html /do/pattern.reject": {
    who: "boss", page: "/", subject: "twin", change: does("val", "pattern.promote", { id: "twin" }), refusal: "already active",
    done: shows("pattern.get", { id: "twin" }, { status: "rejected" }),
  },
  "cards.part.html /do/proposal.approve": {
    who: "boss", page: "/proposals/prop_1", prepare: colleague, change: does("colleague", "proposal.reject", { id: "prop_1" }),
    refusal: "it is now rejected, by colleague", done: shows("proposal.show", { id: "prop_1" }, { state: "approved" }),
  },
  "cards.part.html /do/proposal.reject": {
    who: "boss", page: "/", change: does("boss", "doc.write", { path: "goals.md", content: "Unseen." }), refusal: "(its target)",
    notice: "prop_1 is rejected", done: shows("proposal.show", { id: "prop_1" }, { state: "rejected", answer: text }),
  },
  "cards.part.html /do/gate.approve": {
    who: "boss", page: "/", prepare: colleague, change: askedAgain, refusal: "(its documents, gates)", failover: true,
    notice: "run_1 has passed its review gate", done: shows("run.show", { id: "run_1" }, { state: "approved", reason: text }),
  },
  "cards.part.html /do/gate.reject": {
    who: "boss", page: "/runs/run_1", prepare: colleague, change: does("colleague", "gate.approve", { run: "run_1", gate: "review" }),
    refusal: "it is now approved, by colleague", done: shows("run.show", { id: "run_1" }, { state: "rejected" }),
  },
  "cards.part.html /do/conflict.resolve": {
    who: "boss", page: "/", fields: { option: "rec_1" }, refusal: "(its options)", failover: true,
    change: does("ann", "conflict.option", { id: "con_1", suggestion: "Unseen.", reasoning: "r", confidence: 0.5, serves: ["latency"] }),
    notice: "con_1 is settled for rec_1", done: shows("conflict.show", { id: "con_1" }, { chosen: "rec_1", reason: text }),
  },
  "cards.part.html /do/escalation.settle": {
    who: "boss", page: "/", prepare: colleague, change: does("colleague", "escalation.settle", { id: "esc_1", answer: "No." }),
    refusal: "it is now settled, by colleague", done: shows("escalation.show", { id: "esc_1" }, { answer: text }),
  },
  "cards.part.html /do/flag.ack": {
    who: "boss", page: "/", prepare: colleague, change: does("colleague", "flag.ack", { id: "flag_1" }),
    refusal: "it is now acknowledged, by colleague", done: shows("flag.show", { id: "flag_1" }, { answer: text }),
  },
  "cards.part.html /do/mail.send": {
    who: "boss", page: "/", subject: "mail_1", change: does("boss", "mail.ack", { id: "mail_1" }), failover: true,
    notice: "Sent to clerk", done: shows("mail.inbox", {}, { body: text, reply_to: "mail_1" }, "clerk"),
  },
  "cards.part.html /do/mail.ack": {
    who: "boss", page: "/", untouched: true, change: does("clerk", "mail.send", { to: "boss", subject: "Unseen", body: "Unseen." }),
    notice: "mail_1 is acknowledged", done: shows("mail.inbox", {}, { subject: "Unseen" }, "boss"),
  },
  "cards.part.html /do/task.retry": retry("/"),
  "cards.part.html /do/task.cancel": cancel("/"),

  "work.part.html /do/task.retry": retry("/work/t"),
  "work.part.html /do/task.cancel": cancel("/work/t"),
  "work.part.html /do/task.release": {
    page: "/work/t", prepare: inTurn(does("ann", "task.retry", { id: "task_1" }), does("ann", "task.claim", { team: "t" })),
    change: inTurn(
      async () => call("ann", "task.release", { id: "task_1", fence: (await call("ann", "task.show", { id: "task_1" })).fence }),
      does("val", "task.claim", { team: "t" }),
    ),
    subject: "2", refusal: "which val has", done: not(shows("task.show", { id: "task_1" }, { state: "running", holder: "val" })),
  },
  "work.part.html /do/lock.release": {
    page: "/work", prepare: does("ann", "lock.acquire", { paths: ["a", "b"] }), change: does("ann", "lock.release", { paths: ["b"] }),
    refusal: "(its paths)", notice: "lock_1 is broken", done: shows("lock.list", {}, { items: [] }),
  },

  "pattern.html /do/pattern.deprecate": {
    page: "/library/old", prepare: colleague, change: deprecated, refusal: "it is now deprecated",
    done: not(shows("pattern.get", { id: "old" }, { status: "deprecated" })),
  },
  "pattern.html /do/pattern.reinstate": {
    page: "/library/old", prepare: inTurn(colleague, deprecated), change: does("colleague", "pattern.transfer", { id: "old", owner: "val" }),
    refusal: "(its owner)", notice: "old is active again", done: shows("pattern.get", { id: "old" }, { status: "active", reason: text }),
  },
  "pattern.html /do/pattern.transfer": {
    page: "/library/old", fields: { owner: "clerk" }, prepare: colleague, change: does("colleague", "pattern.transfer", { id: "old", owner: "val" }),
    refusal: "(its owner)", notice: "old has a new owner, clerk", done: shows("pattern.get", { id: "old" }, { owned_by: "clerk" }),
  },
  "pattern.html /do/pattern.delete": {
    page: "/library/old", untouched: true, change: revisedAgain, refusal: "(its revision)",
    notice: "old is deleted", done: not(shows("pattern.list", {}, { id: "old" })),
  },

  "memories.html /do/memory.remember": {
    page: "/memories", reach: (page) => page.getByText("Remember something").click(), change: remembered,
    notice: "It is remembered", done: shows("memory.show", { id: "mem_2" }, { text }),
  },
  "memory.html /do/memory.remember": {
    page: "/memories/mem_1", prepare: remembered, change: corrected, refusal: "has been superseded",
    done: shows("memory.recall", { kinds: ["memory"] }, { text }),
  },
  "memory.html /do/memory.forget": {
    page: "/memories/mem_1", untouched: true, prepare: remembered, change: corrected, refusal: "(its history)",
    notice: "mem_1 is forgotten", done: not(shows("memory.show", { id: "mem_2" }, { supersedes: "mem_1" })),
  },

  "identities.html /do/identity.add": {
    page: "/identities", fields: { name: "eve", tier: "validator" }, change: hire("zoe", {}), failover: true,
    notice: "Copy this now", done: shows("identity.list", { name: "eve" }, { tier: "validator" }),
  },
  "identities.html /do/identity.update": {
    page: "/identities?edit=ann", fields: { roles: "clerk" }, prepare: colleague, change: promoted, refusal: "(its tier)",
    notice: "ann is enabled, with the tier validator and the roles clerk", // the tier that the person did not touch is the colleague's
    done: shows("identity.list", { name: "ann" }, { roles: ["clerk"], reason: text }),
  },
  "identities.html /do/identity.update?disabled=true": {
    page: "/identities?edit=ann", prepare: colleague, change: promoted, refusal: "(its tier)",
    notice: "ann is disabled", done: shows("identity.list", { name: "ann" }, { disabled: true, tier: "validator", reason: text }),
  },
  "identities.html /do/identity.update?disabled=false": {
    page: "/identities?edit=eye", prepare: inTurn(colleague, does("admin", "identity.update", { name: "eye", disabled: true })),
    change: does("colleague", "identity.update", { name: "eye", tier: "steward" }), refusal: "(its tier)",
    notice: "eye is enabled", done: shows("identity.list", { name: "eye" }, { disabled: false, reason: text }),
  },
  "identities.html /do/identity.rotate": {
    page: "/identities?edit=eye", untouched: true, refusal: "(its token)", notice: "Copy this now",
    change: async () => (office.tokens.eye = (await call("eye", "identity.rotate")).token),
    done: () => call("eye", "whoami").then(() => false, () => true),
  },
  "trust.html /do/identity.update": {
    page: "/trust/clerk", refusal: "(its roles)", notice: "clerk is enabled, with the tier contributor",
    prepare: inTurn(
      does("val", "pattern.promote", { id: "old" }),
      does("val", "pattern.outcome", { ids: ["old"], success: true }),
      does("admin", "identity.update", { name: "clerk", tier: "observer" }),
    ),
    change: does("admin", "identity.update", { name: "clerk", roles: [] }),
    done: shows("identity.list", { name: "clerk" }, { tier: "contributor", reason: text }),
  },

  "subject.html /do/access.grant": {
    page: about, fields: { to: "eye", ttl: "8h" }, prepare: noted("bed"), change: noted("room"),
    notice: "eye may read of jane", done: shows("access.list", { to: "eye" }, { reason: text }),
  },
  "subject.html /do/access.revoke": revoke(about, "Revoke"),
  "subject.html /do/access.emergency": {
    who: "lee", page: about, prepare: emergency, change: noted("room"),
    notice: "You may read of jane", done: shows("access.list", { to: "lee" }, { subject: "jane" }),
  },
  "subject.html /do/hold.place": {
    page: about, prepare: noted("bed"), change: noted("room"), notice: "is placed", done: shows("hold.list", {}, { reason: text }),
  },
  "subject.html /subjects/export": {
    page: about, fields: { recipients: "age1half" }, prepare: noted("bed"), change: noted("room"), refusal: "age",
    done: shows("audit.list", { op: "export.take" }, { outcome: "ok" }),
  },
  "subjects.part.html /do/hold.release": {
    page: about, prepare: inTurn(colleague, noted("bed"), held), change: inTurn(does("colleague", "hold.release", { subject: "jane" }), held),
    refusal: "placed by colleague", done: shows("hold.list", {}, { items: [] }),
  },
  "subjects.part.html /do/access.revoke": revoke("/", "End it now"),
  "subjects.part.html /do/access.acknowledge": {
    page: "/", prepare: emergencyTaken, refusal: "acknowledg", done: shows("access.emergencies", {}, { note: text }),
    change: async () => call("colleague", "access.acknowledge", { id: (await call("admin", "access.emergencies")).items[0].id }),
  },
  "erase.html /do/erase.request": {
    page: "/subjects/erase?subject=jane", prepare: noted("bed"), change: noted("room"), refusal: "(its records)",
    notice: "has begun", done: shows("erase.list", {}, { reason: text }),
  },
  "contract-edit.html /contract/preview": {
    bare: true, page: "/contract/edit", fields: { content: draft }, change: applied,
    notice: "mine.md", done: shows("contract.show", {}, { name: "theirs" }), // a preview changes nothing
  },
  "contract-preview.html /do/contract.apply": {
    bare: true, page: "/contract/edit", change: applied, refusal: "has changed since you saw it",
    reach: async (page) => {
      await page.locator("[name=content]").fill(draft);
      await page.getByRole("button", { name: "Preview" }).click();
      await page.locator("#apply").waitFor();
    },
    notice: "Version 2 of the contract is in force", done: shows("contract.show", {}, { name: "mine" }),
  },
  "start.html /start/agent": {
    bare: true, page: "/start", fields: { name: "scribe" }, change: hire("scribe", {}), refusal: "scribe exists",
    done: shows("identity.list", { name: "scribe" }, { tier: "contributor" }),
  },
  "start.html /start/saved": {
    bare: true, page: "/start", untouched: true, change: hire("other", {}), done: shows("identity.list", {}, { name: "scribe" }),
    reach: async (page) => {
      await page.getByLabel("Its name").fill("scribe");
      await page.getByRole("button", { name: "Add the agent" }).click();
      await page.getByText("I have saved it").waitFor();
    },
  },

  // To stop an agent is never refused for being late.
  "agent.html /do/agent.ctl": {
    page: "/agents", untouched: true, reach: (page) => page.getByRole("link", { name: "lead" }).first().click(),
    prepare: inTurn(
      hire("gpu", { runner: true }),
      does("gpu", "runner.offer", { runner: "r", backends: ["b"] }),
      does("admin", "agent.spawn", { name: "lead", text: "Go on." }),
    ),
    change: does("gpu", "turn.claim", { backends: ["b"] }), notice: "Stopped", done: shows("agent.list", {}, { last_turn: "stopped" }),
  },
};

module.exports = { cases, text };
