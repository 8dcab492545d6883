package cli

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/door/resp"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// This walks the table itself, so a new row is checked through every door with no change here.
// It is in this package because only here can the command line be run thousands of times in one process.

// caller is someone with rights that the test knows.
type caller struct {
	tiers.Subject
	token string
	only  op.Only
}

// verdict is how far a call got.
type verdict string

const (
	admitted  verdict = "let in"
	forbidden verdict = "refused for its tier or kind"
	unknown   verdict = "asked for a token"
	// closed is a door's refusal of the row itself, whoever calls.
	closed verdict = "not offered"
)

func (c caller) due(row *op.Row) verdict {
	switch {
	case row.Tier == tiers.None || slices.Contains(row.OpenTo, c.only):
		return admitted
	case c.only != "":
		return forbidden
	case c.Tier == tiers.None:
		return unknown
	case c.Tier < row.Tier || row.Human && !c.Human:
		return forbidden
	}
	return admitted
}

// probe is an input that no operation takes. Since a call is authorized before its
// input is read, the answer shows whether it was let in, and nothing is changed.
const probe = `{"probe":"x"}`

// judge reads an answer's text. A native operation counts as let in only if it has read the probe.
func judge(row *op.Row, answer string) verdict {
	answer = strings.NewReplacer(`\`, "", "&#34;", `"`).Replace(answer)
	switch {
	case strings.Contains(answer, row.Name+" needs the "+row.Tier.String()+" tier"), strings.Contains(answer, row.Name+" needs a human "+row.Tier.String()):
		return forbidden
	case strings.Contains(answer, "may use nothing else"):
		return forbidden
	case strings.Contains(answer, "Authentication required"):
		return unknown
	case row.Native == nil || strings.Contains(answer, `unknown field "probe"; `+row.Name+" takes"):
		return admitted
	}
	return verdict(fmt.Sprintf("answered %.300q", answer))
}

func (c caller) check(t *testing.T, row *op.Row, got verdict) {
	t.Helper()
	if want := c.due(row); got != want && got != closed {
		t.Errorf("%s for %s: %s, and the table says %s", row.Name, c.Name, got, want)
	}
}

func TestBulkEveryRowByEveryCallerThroughEveryDoor(t *testing.T) {
	m := nodetest.Start(t, func(c *node.Config) { c.NinePAddr, c.Anonymous = "127.0.0.1:0", "none" })
	furnishFiles(m)
	callers := []caller{{Subject: tiers.Subject{Name: "nobody"}}}
	for tier := tiers.Observer; tier <= tiers.Steward; tier++ {
		agent, human := tier.String()+"-agent", tier.String()+"-human"
		callers = append(callers,
			caller{tiers.Subject{Name: agent, Tier: tier}, m.Agent(agent, tier.String()), ""},
			caller{tiers.Subject{Name: human, Tier: tier, Human: true}, m.Human(human, tier.String()), ""})
	}
	for _, only := range op.AnyIdentity {
		added := m.Do(m.Admin, "identity.add", nodetest.Object("name", only, "only", only))
		callers = append(callers, caller{tiers.Subject{Name: string(only)}, added["token"].(string), only})
	}
	walkDoors(t, m, callers)
	m.Do(m.Admin, "policy.set", `{"anonymous":"contributor"}`)
	walkDoors(t, m, []caller{{Subject: tiers.Subject{Name: "default", Tier: tiers.Contributor}}})
}

func walkDoors(t *testing.T, m *nodetest.Member, callers []caller) {
	table := catalog.New(resp.Feature)
	t.Run("doors", func(t *testing.T) { // which waits for those inside
		for name, open := range doors {
			for _, c := range callers {
				t.Run(name+"/"+c.Name, func(t *testing.T) {
					t.Parallel()
					send := open(t, m, c)
					for _, row := range table.Rows {
						if row.Native != nil || speaksRedis[name] {
							c.check(t, row, send(row))
						}
					}
					for _, row := range hiddenRows(table) {
						if got := send(row); got == admitted {
							t.Errorf("a client can name %s", row.Name)
						}
					}
				})
			}
		}
		for _, c := range callers {
			t.Run("streams/"+c.Name, func(t *testing.T) { t.Parallel(); walkStreams(t, m, table, c) })
			t.Run("files/"+c.Name, func(t *testing.T) { t.Parallel(); walkFiles(t, m, table, c) })
		}
	})
	t.Run("cli", func(t *testing.T) {
		t.Setenv("XDG_CONFIG_HOME", t.TempDir())
		t.Setenv("FOLKMOOT_DATA_DIR", t.TempDir())
		t.Setenv("FOLKMOOT_URL", m.URL())
		p := newProgram()
		for _, c := range callers {
			t.Setenv("FOLKMOOT_TOKEN", c.token)
			for _, row := range table.Rows {
				if row.Native != nil {
					c.check(t, row, judge(row, fmt.Sprint(p.run([]string{"call", row.Name, probe}))))
				}
			}
		}
	})
}

// hiddenRows are those that only the server or a door may run. The catalog does not list them.
func hiddenRows(table *op.Catalog) (rows []*op.Row) {
	for _, name := range reflect.ValueOf(table).Elem().FieldByName("all").MapKeys() {
		if row := table.Row(name.String()); row.Internal || row.Unlisted {
			rows = append(rows, row)
		}
	}
	return rows
}

// The walk trusts the table, so this holds the table to what must be true of any row.
func TestNoRowAsksTooLittle(t *testing.T) {
	t.Parallel()
	var open, observed []string
	table := catalog.New(resp.Feature)
	for _, row := range slices.Concat(table.Rows, hiddenRows(table)) {
		switch {
		case row.Internal:
		case row.Tier == tiers.None:
			open = append(open, row.Name)
		case row.Writes && row.Tier == tiers.Observer:
			observed = append(observed, row.Name)
		}
		if row.Unlisted && row.Human && !slices.Contains(slices.Collect(maps.Values(streams)), row.Name) {
			t.Errorf("add the route that runs %s to streams", row.Name)
		}
	}
	for _, rule := range []struct {
		what      string
		got, want []string
	}{
		{"need no token", open, strings.Fields("auth hello quit reset subscribe.confirm")},
		{"write for an observer", observed, strings.Fields(`access.emergency config|set console.link console.redeem console.renew escalation.settle exec flag.ack gate.approve gate.reject
			identity.rotate keyowner proposal.approve proposal.reject proposal.withdraw psubscribe punsubscribe run.abandon runner.offer
			sso.end ssubscribe subscribe sunsubscribe turn.claim turn.record unsubscribe`)},
	} {
		if slices.Sort(rule.got); !slices.Equal(rule.got, rule.want) {
			t.Errorf("these %s: %v; if that is meant, list them here in place of %v", rule.what, rule.got, rule.want)
		}
	}
}
