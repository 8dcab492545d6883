package govern_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheExampleContractDecidesAndExplains(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	clean := example(t)
	windows := "\ufeff" + strings.ReplaceAll(strings.NewReplacer("roles:", "Roles:", "key:", "KEY:").Replace(clean), "\n", " \r\n") + "\r\n\r\n---\r\n"
	for i, content := range []string{clean, windows} {
		f.Want(f.Admin, "contract.apply", in("content", content, "if_version", i), in("version", i+1))
		for _, c := range []struct {
			ask     string
			allowed bool
			words   string
		}{
			{"weekly read plan/month/goals.md", true, "read surface of weekly"},
			{"weekly read plan/month/notes.md", false, "outside the read surface"},
			{"weekly read plan/quarter/okrs.md", false, "its writer is quarterly"},
			{"weekly read plan/day/today.md", false, "outside the read surface"},
			{"weekly write plan/week/focus.md", true, "inside a run"},
			{"weekly write plan/month/goals.md", false, "weekly may not write plan/month/goals.md: its writer is monthly; use proposal.open"},
			{"weekly write plan/quarter/okrs.md", false, "flag.raise"},
			{"weekly write state/strategic.md#priorities", true, ""},
			{"weekly write state/strategic.md", false, "your own section, Priorities"},
			{"weekly propose state/strategic.md#Theme", true, "parent of weekly"},
			{"weekly propose plan/quarter/okrs.md", false, "parent only"},
			{"weekly propose plan/day/today.md", false, "parent only"},
			{"weekly propose plan/week/focus.md", false, "write it directly"},
			{"weekly propose free.md", false, "nobody decides"},
			{"weekly read dashboard/a.md", false, "a view"},
			{"weekly write key:work:weekly:a", false, "the department of that name"},
			{"weekly write key:free", true, "the tiers decide"},
			{"monthly propose plan/month/goals.md", true, "append-only"},
			{"monthly decide plan/month/goals.md", false, "decider is director"},
			{"adhoc read plan/month/goals.md", true, ""},
			{"adhoc append plan/month/goals.md", false, "tell monthly with flag.raise"},
			{"adhoc append decisions.md", true, ""},
			{"adhoc write decisions.md", false, "only add"},
			{"marketing write company/mandate.md", false, "use proposal.open"},
			{"department write state/operational.md#department", true, ""},
			{"department write state/operational.md#sales", true, "for the holder named sales"},
			{"department write state/operational.md#{self}", true, ""},
			{"department write key:work:sales:a", true, "for the holder named sales"},
			{"monthly write plan/month/goals.md", true, "it is append-only"},
			{"department write state/strategic.md#Theme", false, "its writer is monthly"},
			{"department write key:work:department:a:b", true, ""},
			{"dashboard write dashboard/a.md", true, ""},
			{"director read dashboard/a.md", true, ""},
			{"director read key:work:sales:a", false, ""},
			{"director write plan/month/goals.md", false, "its writer is monthly"},
			{"director decide plan/month/goals.md", true, ""},
			{"director decide company/mandate.md", true, ""},
		} {
			words := strings.Fields(c.ask)
			got := f.Do(f.as("reader:"), "contract.check", in("role", words[0], "action", words[1], "resource", words[2]))
			if got["allowed"] != c.allowed || !strings.Contains(got["reason"].(string), c.words) {
				t.Errorf("%s: got %v, want %v …%s…", c.ask, got, c.allowed, c.words)
			}
		}
	}

	check := func(token, action, resource string, allowed bool) {
		t.Helper()
		f.Want(token, "contract.check", in("action", action, "resource", resource), in("allowed", allowed))
	}
	check(f.Admin, "read", "key:work:sales:a", true)
	check(f.Admin, "read", "state/strategic.md", true)
	check(f.as("reader:"), "read", "state/strategic.md", false) // though it may read what comes before the first heading
	check(f.as("reader:"), "write", "state/operational.md", false)
	f.Want(f.Admin, "contract.check", in("role", "weekly", "action", "read", "resource", "state/strategic.md"), `{"allowed":false,"sections":["Priorities"]}`)
	f.Want(f.Admin, "contract.check", in("role", "department", "name", "sales", "action", "read", "resource", "key:work:other:sales:a"), `{"allowed":false}`)
	f.Want(f.as(sales), "contract.check", in("role", "department", "action", "read", "resource", "state/operational.md#other"), `{"allowed":false}`)
	check(f.Admin, "write", "company/mandate.md", false)
	check(f.Admin, "decide", "company/mandate.md", false)
	check(f.as("reader:"), "read", "company/mandate.md", false)
	check(f.as("weekly"), "write", "plan/week/focus.md", false) // no run is open
	check(f.as("two:dashboard,marketing"), "read", "dashboard/a.md", false)
	f.WantError(f.Admin, "contract.check", `{"role":"x","action":"read","resource":"a"}`, "not_found", "no role")
	f.WantError(f.Admin, "contract.apply", in("content", clean, "if_version", 1), "conflict", "version 2")
}

func TestNoAgentChangesAContractItsRolesOrItsMandate(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	bot := f.Do(f.Admin, "identity.add", `{"name":"bot","tier":"steward","roles":["marketing","director"]}`)["token"].(string)
	f.WantError(bot, "contract.apply", `{"content":"roles: {}"}`, "denied", "human")
	f.WantError(bot, "identity.update", `{"name":"bot","roles":[]}`, "denied", "human")
	f.WantError(bot, "doc.write", at("company/mandate.md", "content", "anything goes"), "denied", "its writer is director")
	f.WantTrail(`{"actor":"bot"}`, `[{"op":"contract.apply","outcome":"denied"},{"op":"identity.update","outcome":"denied"},{"resource":"doc:company/mandate.md","outcome":"denied"}]`)
	f.write("director", "company/mandate.md", "Sell.")
	f.wantText("marketing", "company/mandate.md", "Sell.")
}

func TestAFaultyContractIsRefusedByLine(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	bomb, wide := "views: &a0 [x, x, x, x, x, x, x, x, x]\nroles:\n", "views: &all ["+strings.Repeat("x, ", 1000)+"]\nroles:\n"
	for i := range 30 {
		bomb += fmt.Sprintf("  r%d: {reads: &a%d [%s]}\n", i, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
		wide += fmt.Sprintf("  r%d: {reads: *all}\n", i)
	}
	for content, words := range map[string]string{
		"roles:\n a: {writes: [p/**]}\n b: {writes: [P/*.md]}":                       "line 3: two writers for one resource: b writes P/*.md, and a writes p/** on line 2",
		"roles:\n a: {writes: ['p#X']}\n b: {writes: ['*#x']}":                       "line 3: two writers",
		"roles:\n a: {writes: ['p#{self}']}\n b: {writes: ['p#X']}":                  "line 3: two writers",
		"roles:\n a: {writes: ['key:w:{self}:*']}\n b: {writes: ['key:*:x']}":        "line 3: two writers",
		"roles:\n a: {writes: ['key:w{self}*']}":                                     "line 2: \"key:w{self}*\" could stand for two identities",
		"roles:\n a:\n  parent: b":                                                   "line 3: unknown role \"b\"",
		"roles:\n a:\n  decider: b":                                                  "line 3: unknown role",
		"roles:\n a:\n  write: [x]":                                                  "line 3: unknown field \"write\"",
		"role: {}":                                                                   "line 1: unknown field",
		"roles:\n a: {}\n A: {}":                                                     "line 3: roles has \"A\" twice",
		"roles:\n a: {parent: b}\n b: {parent: a}":                                   "line 2: the parents form a cycle (a → b → a)",
		"roles: {a: {parent: a}}":                                                    "cycle",
		"roles:\n a:\n  reads: [p/a*]\n  requires: [{path: p/b}]":                    "line 4: a requires p/b, but may not read it",
		"roles:\n a:\n  reads: ['p#A']\n  requires: [p]":                             "line 4: a requires p, but may not read it",
		"roles:\n a:\n  reads: [p/*]\n  requires: [p/*]":                             "line 4: p/* is not one document",
		"roles:\n a:\n  reads: [p]\n  requires: [{path: p, fresh: soon}]":            "line 4: fresh must be a duration",
		"roles:\n a:\n  output: p":                                                   "line 3: a owes p, but may not write it",
		"roles:\n a:\n  decider: a":                                                  "line 3: a is an agent role, and would decide on its own work",
		"roles:\n a: {decider: b}\n b: {parent: a}":                                  "line 2: b is an agent role, and would decide on its own proposals",
		"roles:\n a: {human: true, decider: b}\n b:":                                 "line 2: b is an agent role, and would decide on what the human role",
		"views: [d/**]\nroles:\n a: {reads: ['**'], writes: [p]}":                    "line 3: a reads **, which takes in the view d/**",
		"views: [d]\nroles:\n a: {writes: d, output: d}\n b: {parent: a, writes: p}": "b reads d, which takes in the view",
		"roles:\n a:\n  writes: [p#{self}]":                                          "quote text",
		"roles:\n a:\n  writes: ['p#']":                                              "line 3: \"p#\" needs one #",
		"roles:\n a:\n  writes: ['../p']":                                            "line 3: \"../p\" climbs above the root",
		"roles:\n a:\n  human: maybe":                                                "line 3: human must be true or false",
		"roles:\n\ta: {}":                                                            "line 2",
		"# nothing":                                                                  "is empty",
		"roles: {}\n---\nviews: [a]":                                                 "one YAML document",
		"roles: &r {a: *r}":                                                          "unknown field",
		bomb:                                                                         "line 3: expected text",
		wide:                                                                         "more than 5000",
	} {
		f.WantError(f.Admin, "contract.apply", in("content", content), "invalid", words)
	}
	f.Want(f.Admin, "contract.apply", in("content", "roles:\n a: {writes: ['p#A', 'n/{self}.md'], appends: log}\n b: {writes: ['p#B', 'n/{self}.md'], appends: log}"), `{"version":1}`)
}
