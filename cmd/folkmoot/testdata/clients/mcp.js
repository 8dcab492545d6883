// Plays the pull-request review with the official MCP SDK, over the transport and in the protocol version named.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [program, url, transport, version] = process.argv.slice(2);
const admin = { FOLKMOOT_URL: url, FOLKMOOT_TOKEN: process.env.TOKEN ?? "" };
const session = "pr_42";

/** An agent's host, set up from what `folkmoot mcp config` prints. */
class Agent {
  client = new Client({ name: "review", version: "1" }, version >= "2026" ? { versionNegotiation: { mode: { pin: version } } } : {});

  /** @param {string} name @param {string} tier */
  static async join(name, tier) {
    const args = ["mcp", "config", name, "--tier", tier, ...(transport === "http" ? ["--http"] : [])];
    const entry = JSON.parse(execFileSync(program, args, { env: admin, encoding: "utf8" })).mcpServers.folkmoot;
    const agent = new Agent();
    await agent.client.connect(
      entry.url
        ? new StreamableHTTPClientTransport(new URL(entry.url), { requestInit: { headers: entry.headers } })
        : new StdioClientTransport(entry),
    );
    assert.equal(agent.client.getNegotiatedProtocolVersion(), version);
    return agent;
  }

  /**
   * Uses an operation's own tool if it is listed, and otherwise call, as a model would.
   * @param {string} operation @param {Record<string, unknown>} input @returns {Promise<any>}
   */
  async attempt(operation, input) {
    const name = operation.replace(".", "_");
    const listed = (await this.client.listTools()).tools.some((tool) => tool.name === name);
    const result = await this.client.callTool(listed ? { name, arguments: input } : { name: "invoke", arguments: { operation, input } });
    assert.equal(Boolean(result.isError), "error" in Object(result.structuredContent));
    return result.structuredContent;
  }

  /** @param {string} operation @param {Record<string, unknown>} input */
  async do(operation, input) {
    const result = await this.attempt(operation, input);
    assert.equal(result.error, undefined, `${operation}: ${result.error?.message}`);
    return result;
  }
}

/** @param {Agent} specialist @param {string} serves @param {string} harms @param {string} suggestion */
async function examine(specialist, serves, harms, suggestion) {
  const change = await specialist.do("session.get", { session, key: "change" });
  await specialist.do("memory.stash", { key: "findings", value: { about: change.value.title, serves } });
  await specialist.do("recommendation.add", {
    session, suggestion, reasoning: `The change neglects ${serves}.`, confidence: 0.9, interests: [serves], harms: [harms],
  });
  await specialist.do("signal.send", { session, type: "analysis_complete", to: "lead", data: { key: "findings" } });
}

/** @param {Agent} lead @param {() => Promise<void>} work @param {string} [after] */
async function awaitReport(lead, work, after) {
  const [inbox] = await Promise.all([lead.do("signal.receive", { session, type: "analysis_complete", after, wait: "30s" }), work()]);
  const [{ from, data }] = inbox.items;
  assert.equal((await lead.do("memory.retrieve", { agent: from, key: data.key })).value.serves, from);
  return inbox.next;
}

async function review() {
  const lead = await Agent.join("lead", "validator");
  const security = await Agent.join("security", "contributor");
  const performance = await Agent.join("performance", "contributor");
  assert.equal((await security.client.listTools()).tools.length, 23);

  await lead.do("session.create", { name: session });
  for (const agent of ["security", "performance"]) await lead.do("session.add", { session, agent });
  await lead.do("session.share", { session, key: "change", value: { title: "Add order history" } });
  const next = await awaitReport(lead, () => examine(security, "security", "performance", "Validate each order"));
  await awaitReport(lead, () => examine(performance, "performance", "security", "Load all orders unchecked"), next);

  const foreseen = await lead.do("team.anticipate", { session });
  const { id } = await lead.do("conflict.open", { between: foreseen.items[0].about });
  const { option } = await lead.do("conflict.option", {
    id, suggestion: "Eager Loading with Boundary Validation", reasoning: "Validate once, then load in one query.",
    confidence: 0.88, serves: ["security", "performance"],
  });
  assert.equal((await lead.attempt("conflict.resolve", { id, option })).error.kind, "precondition");
  await security.do("conflict.evidence", { id, option, interest: "security", satisfied: true, source: "scan", measurement: "0 findings" });
  await performance.do("conflict.evidence", { id, option, interest: "performance", satisfied: true, source: "benchmark", measurement: "2 queries" });
  const { state, pattern } = await lead.do("conflict.resolve", { id });
  assert.equal(state, "synthesized");
  assert.equal((await performance.attempt("pattern.promote", { id: pattern })).error.kind, "denied");

  // A person promotes it, and an agent that follows the pattern is told.
  const uri = `folkmoot://pattern/${pattern}`;
  const told = new Promise((resolve) => security.client.setNotificationHandler("notifications/resources/updated", (n) => resolve(n.params.uri)));
  await (version >= "2026" ? security.client.listen({ resourceSubscriptions: [uri] }) : security.client.subscribeResource({ uri }));
  execFileSync(program, ["pattern", "promote", pattern], { env: admin });
  assert.equal(await told, uri);
  assert.match(JSON.stringify((await security.client.readResource({ uri })).contents), /validated_by\W+admin/);
  assert.equal((await performance.do("pattern.search", { query: "eager loading" })).items[0].id, pattern);

  await lead.do("signal.send", { session, type: "review_complete", data: { verdict: "approve_with_changes", pattern } });
  console.log((await security.do("signal.receive", { session, type: "review_complete" })).items[0].data.verdict);
  await Promise.all([lead, security, performance].map((agent) => agent.client.close()));
}

review().catch((error) => {
  console.error(error);
  process.exit(1);
});
