package govern_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestARuleThatWouldCloseLessThanItSeemsToIsRefusedByLine(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	writing := func(value string) string {
		return in("content", "roles:\n  a:\n    writes: "+value+"\n", "dry_run", true)
	}
	for words, values := range map[string][]string{
		"write folder/**":     {`[psych/]`, `['psych\']`, `["psych/#Notes"]`, `["{a/,b}"]`, `[psych**]`, `[psych/**.md]`},
		"several resources":   {`a.md, b.md`, `a b`, `a/** b/**`, `"a.md, b.md"`, `["a; b"]`, `[a.md b.md]`, `[a，b]`, `key:a:*,key:b:*`, `a.md#A, b`},
		"straight quotes":     {`[“psych/**”]`, `[‘psych/**’]`, `[“a.md#A”]`, `“key:a:*”`, "[a, x`b`]", `[psych/**"]`},
		"only in a path":      {`["key:{a,b}:*"]`, `["a.md#{A,B}"]`},
		"add * for all":       {`["key:chart:"]`},
		"none of key:":        {`["keys:chart:*"]`, `["chart:*"]`, `["key :a"]`},
		"{self}":              {`["n/{slef}.md"]`, `["key:w:${self}:*"]`, `["n/<self>.md"]`},
		"invisible character": {"[psy\u200bch/**]", "[my\u00a0notes/**]"},
		"space beside":        {`[psych /**]`, `["{a, b}/**"]`},
		"regular expression":  {`[psych/.*]`, `["key:a:.*"]`},
		"full-width":          {`[psych/＊＊]`},
		"item of a list":      {`-psych/**`},
		"no exceptions":       {`["**", "!menu/**"]`},
		"more than one":       {`["a.md#A#B"]`, `["a.md#A, b.md"]`},
		"starts a comment":    {`a.md #Psychiatry`},
		"word for nothing":    {`[~]`},
		"only in a role's":    {`["team:ward"]`, `["memory:*"]`},
	} {
		for _, value := range values {
			got, err := f.Try(f.Admin, "contract.apply", writing(value))
			if err == nil || !strings.Contains(err.Error(), "line 3: ") || !strings.Contains(err.Error(), words) {
				t.Errorf("writes: %s gave %v, %v; want a refusal by line with %q", value, got, err, words)
			}
		}
	}
	for content, words := range map[string]string{
		"```yaml\nroles: {}\n```":                       "line 1 is a Markdown code fence",
		"roles:\n\ta: {}":                               "line 2 is indented with a tab",
		"roles:\n a:\n  human:\u00a0true\n  reads: [a]": "line 3 has a no-break space",
		"roles:\n a: {writes: [“key:{self}:*”]}":        "straight quotes",
	} {
		f.WantError(f.Admin, "contract.apply", in("content", content), "invalid", words)
	}
	for _, value := range []string{
		`psych/**`, `a.md # a comment`, `"my notes.md"`, `[my notes/**]`, `["{a,b/{c,d}}/**/*.md"]`, `["{**,a}/b"]`, `["Smith[,] John.md"]`,
		`[patient’s notes.md]`, `["a.md#Goals, risks"]`, `["a.md#C#"]`, `["key:{user1}:*"]`, `["key:{{self}}:*"]`, `["/team:notes.md"]`,
	} {
		f.Do(f.Admin, "contract.apply", writing(value))
	}
}

func TestARuleForASectionCoversItsHeadingAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	headings := []string{
		"Mental health:", "1. Mental health", "2.3 Mental health", "(4) Mental health —", "IV. Mental health", "b) Mental health",
		"Mental\u00a0health", "Mental&nbsp;health", "**Mental health:**", "🧠 Mental health", "5.\u00a0MENTAL HEALTH\u00a0:",
	}
	for i, heading := range headings {
		f.write("admin", fmt.Sprintf("chart/%d.md", i), "## Diet\nSoup.\n## "+heading+"\nSecret.\n")
	}
	f.write("admin", "chart/visits.md", "## 1. Visit\nOne.\n## 2. Visit\nTwo.\n## Mental health fair\nOpen.\n")
	f.apply("roles:\n psych: {writes: ['chart/*#Mental health']}\n a: {writes: ['chart/*#1. Visit']}\n b: {writes: ['chart/*#Visit']}")
	for i := range headings {
		path := fmt.Sprintf("chart/%d.md", i)
		f.wantText("outsider:", path, "## Diet\nSoup.\n")
		f.write("psych", path+"#Mental health", "Better.")
		if got := f.Do(f.Admin, "doc.read", at(path))["content"].(string); strings.Contains(got, "Secret") || !strings.Contains(got, headings[i]) {
			t.Errorf("a write of the section left %q", got)
		}
	}
	f.wantText("a", "chart/visits.md", "## 1. Visit\nOne.\n")
	f.wantText("b", "chart/visits.md", "## 2. Visit\nTwo.\n")
	f.wantText("outsider:", "chart/visits.md", "## Mental health fair\nOpen.\n")
}

func TestApplyReportsEachRuleThatMatchesNothing(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.write("admin", "Psych/ann.md", "## 1. Notes:\nText.\n")
	f.Do(f.Admin, "session.create", `{"name":"rounds"}`)
	f.Do(f.Admin, "task.add", `{"team":"lab","type":"t","description":"d"}`)
	f.Do(f.Admin, "task.add", `{"team":"ward","type":"t","description":"d"}`)
	keys := f.redis("admin")
	keys.Check("SELECT 3", "OK")
	keys.Check("SET chart:1 x", "OK")
	f.Want(f.Admin, "contract.apply", in("content", `roles:
  found:
    reads: [psych/**, "**/*.md#Notes", "key:chart:?", "memory:ad*", "session:rounds", "team:*rd"]
  lost:
    reads: [psych, pysch/**, "psych/*#Ntoes"]
    writes: ["key:charts:*"]
  gone:
    reads: ["memory:ann", "session:round", "team:*rds"]
`), in("unmatched", []string{
		"line 5: psych matches no document now; for all that is in that folder, write psych/**",
		"line 5: pysch/** matches no document now",
		"line 5: psych/*#Ntoes matches a document, but no heading in it now",
		"line 6: key:charts:* matches no key now",
		"line 8: memory:ann matches no memory now",
		"line 8: session:round matches no session now",
		"line 8: team:*rds matches no team now",
	}))
}

func TestARoleThatTheContractLacksCannotBeGiven(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "roles: {nurse: {}, porter: {}}")
	f.WantError(f.Admin, "identity.add", `{"name":"ann","roles":["nruse"]}`, "invalid", `no role "nruse"; it has nurse, porter`)
	f.Do(f.Admin, "identity.add", `{"name":"ann","roles":["porter"]}`)
	f.WantError(f.Admin, "identity.update", `{"name":"ann","roles":["Nurse"]}`, "invalid", `no role "Nurse"`)
	f.apply("roles: {nurse: {}}")
	f.Want(f.Admin, "identity.update", `{"name":"ann","roles":["porter","nurse"]}`, `{"roles":["porter","nurse"]}`)
}
