package govern_test

import (
	"net/url"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func TestTheFirstIdentityEndsAnonymousAccessAndSaysSo(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Want("", "whoami", ``, `{"name":"default","kind":"agent","tier":"contributor","roles":[]}`)
	m.Want(m.Admin, "whoami", ``, `{"name":"admin","kind":"human","tier":"steward"}`)
	m.WantError("", "identity.add", `{"name":"x"}`, "denied", "human steward")
	m.WantError(m.Admin, "identity.add", `{"name":"default"}`, "invalid", "reserved")
	m.Do("", "whoami", ``) // a refused add ends nothing

	first := m.Want(m.Admin, "identity.add", `{"name":"ann"}`, `{"tier":"observer","kind":"agent"}`)
	if token := first["token"].(string); url.QueryEscape(token) != token {
		t.Errorf("the token %q is not safe in a URL", token)
	}
	if notice, _ := first["notice"].(string); !strings.Contains(notice, "folkmoot policy set --anonymous contributor") {
		t.Errorf("the notice is %q", notice)
	}
	m.WantError("", "whoami", ``, "unauthenticated", "token")

	m.Want(m.Admin, "policy.set", `{"anonymous":"Observer"}`, `{"anonymous":"observer","audit":"governed"}`)
	m.Want(m.Admin, "identity.add", `{"name":"bob"}`, `{"notice":null}`)
	m.Want("", "whoami", ``, `{"tier":"observer"}`)
	m.WantError("", "identity.rotate", ``, "invalid", "no token")
	m.WantError(m.Admin, "policy.set", `{"quota":"plenty"}`, "invalid", "such as 500MiB")
}

func TestATierNamedAtTheStartOutlastsTheFirstIdentity(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.Anonymous = "contributor" })
	m.Agent("ann", "observer")
	m.Want("", "whoami", ``, `{"tier":"contributor"}`)
}

func TestHighStakesNeedAHuman(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	bot := m.Agent("bot", "steward")
	for _, operation := range []string{"identity.add", "identity.update", "policy.set", "cluster.invite", "cluster.remove", "cluster.transfer"} {
		m.WantError(bot, operation, ``, "denied", "bot is an agent")
	}
	m.WantError(bot, "identity.rotate", `{"name":"admin"}`, "denied", "bot is an agent")
	m.WantError(m.Admin, "identity.update", `{"name":"bot","kind":"human"}`, "invalid", `unknown field "kind"`)
	m.Want(bot, "identity.list", ``, `{"items":[{"name":"admin","token":null,"token_hash":null},{"name":"bot"}]}`)
}

func TestRotatingOrDisablingEndsAToken(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	old := m.Agent("ann", "observer")
	m.WantError(m.Admin, "identity.add", `{"name":"ann"}`, "conflict", "identity.rotate")
	current := m.Do(old, "identity.rotate", ``)["token"].(string)
	m.WantError(old, "whoami", ``, "unauthenticated", "wrong or disabled")

	m.Do(m.Admin, "identity.update", `{"name":"ann","disabled":true,"roles":["weekly"]}`)
	m.WantError(current, "whoami", ``, "unauthenticated", "wrong or disabled")
	m.Do(m.Admin, "identity.update", `{"name":"ann","disabled":false}`)
	m.Want(current, "whoami", ``, `{"name":"ann","tier":"observer","roles":["weekly"]}`)
	m.WantTrail(`{"op":"signin"}`, `[{"actor":"","outcome":"unauthenticated"},{"actor":"ann","outcome":"unauthenticated"}]`)
}

func TestTheLastHumanStewardStays(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Agent("bot", "steward")
	m.WantError(m.Admin, "identity.update", `{"name":"admin","tier":"validator"}`, "conflict", "last human steward")
	m.WantError(m.Admin, "identity.update", `{"name":"admin","disabled":true}`, "conflict", "last human steward")
	m.Want(m.Admin, "whoami", ``, `{"tier":"steward"}`)

	m.Human("second", "steward")
	m.Do(m.Admin, "identity.update", `{"name":"admin","tier":"validator"}`)
	m.WantError(m.Admin, "identity.list", ``, "denied", "admin has validator")
}

func TestPrioritiesAndAliasesAreSetCheckedAndCleared(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	set := func(input, want string) map[string]any { return m.Want(m.Admin, "policy.set", input, want) }
	set(`{"priorities":[" safety ","latency"],"aliases":{"latency":["Speed "]}}`, `{"priorities":["safety","latency"]}`)
	set(`{"audit":"all"}`, `{"priorities":["safety","latency"],"aliases":{"latency":["Speed"]}}`)

	for _, pair := range []string{
		`"secure","Security"`, `"performance","performant"`, `"safe","safety"`, `"latency","latencies"`, `"latency","speed"`,
		`"maintainable","maintainability"`, `"Query Latencies","query_latency"`, `"query-latency","QUERY LATENCY"`,
		`"simple","simplicity"`, `"private","privacy"`, `"accurate","accuracy"`, `"stable","stability"`,
		`"reliable","reliability"`, `"scalable","scalability"`, `"readable","readability"`, `"sécurité","SECURITE"`,
	} {
		m.WantError(m.Admin, "policy.set", `{"priorities":[`+pair+`]}`, "invalid", "are the same interest")
	}
	for aliases, words := range map[string]string{
		`{"latency":["speed"],"throughput":["Speeds"]}`: `both "latency" and "throughput"`,
		`{"latency":["safe"]}`:                          "are the same interest",
		`{"cost":["price"],"cost":["spend"]}`:           "appears twice",
		`{"cost":["--"]}`:                               "is not an interest",
		`{"cost":"price"}`:                              "write an object",
		`null`:                                          "write an object",
	} {
		m.WantError(m.Admin, "policy.set", `{"aliases":`+aliases+`}`, "invalid", words)
	}
	m.Want(m.Admin, "policy.show", "", `{"priorities":["safety","latency"],"aliases":{"latency":["Speed"]}}`)

	if aliases := set(`{"priorities":[],"aliases":{}}`, `{"priorities":[]}`)["aliases"]; len(aliases.(map[string]any)) != 0 {
		t.Errorf("the aliases are still %v", aliases)
	}
	set(`{"priorities":["latency","speed","C++","C#"]}`, `{"priorities":["latency","speed","C++","C#"]}`)
}
