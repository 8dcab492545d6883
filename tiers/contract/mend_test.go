package contract_test

import (
	"strings"
	"testing"

	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// wantReaders checks which of a role's holder and one with no role may read each resource, in a stored contract.
func wantReaders(t *testing.T, text, resources string, holder, outsider bool) {
	t.Helper()
	c, err := contract.Load(text)
	if err != nil || c.Slips() == nil {
		t.Fatalf("%q gave %v, or no slips", text, err)
	}
	for _, resource := range strings.Fields(resources) {
		target, _ := contract.ParseTarget(resource)
		who := contract.Actor{Subject: tiers.Subject{Name: "ann", Tier: tiers.Contributor}}
		gotOutsider := c.Check(who, contract.Read, target).Allowed
		who.Roles = []string{"a"}
		if got := c.Check(who, contract.Read, target).Allowed; got != holder || gotOutsider != outsider {
			t.Errorf("under %q, the role reads %s: %v, and others: %v", text, resource, got, gotOutsider)
		}
	}
}

func TestAStoredSlipClosesWhatItSeemsTo(t *testing.T) {
	for closed, values := range map[string][]string{
		"psych/a.md psych/b/c.md": {
			`[psych/]`, `['psych\']`, `[psych**]`, `[psych/**.md]`, `["{psych/,b}"]`, `[psych /**]`, `[psych/ **]`,
			`[psych/.*]`, `["^psych/.*$"]`,
			`[“psych/**”]`, `[‘psych/**’]`, `[psych/**"]`, "[psy\u200bch/**]",
			`[psych/＊＊]`, `-psych/**`, `["* psych/**"]`, `["{b, psych}/**"]`, `psych/, **`,
		},
		"a/x.md b/x.md": {`a/** b/**`, `a/, b/`, `a/ b/`, `"a/**; b/**"`, `[a/，b/]`, `“a/**”, “b/**”`, `-a/** - b/**`},
		"a.md b.md":     {`a.md, b.md`, `a.md b.md`, `[a.md b.md]`, `"a.md | b.md"`},
		"a b":           {`a b`},
		"key:a:1 key:b:2": {
			`["key:{a,b}:*"]`, `key:a:*,key:b:*`, `key:a:* key:b:*`, `key:a:*, b:*`,
			`["key:a:", "key:b:.*"]`, `["keys:a:*", "key :b:*"]`, `[“key:a:*”, "b:*"]`,
		},
		"a.md#A a.md#B":        {`["a.md#{A,B}"]`, `a.md#A, B`, `["a.md#A#B"]`, `[“a.md#A”, “a.md#B”]`},
		"psych/a.md#Notes":     {`["psych/#Notes"]`},
		"n/ann.md key:w:ann:1": {`["n/<self>.md", "key:w:${self}:*"]`, `["n/{name}.md", "key:w:%self%:*"]`},
	} {
		for _, value := range values {
			text := "roles:\n  a:\n    writes: " + value + "\n"
			wantReaders(t, text, closed, true, false)
			wantReaders(t, text, "menu.md menu/a.md key:menu", false, true)
		}
	}
}

func TestStoredSlipsThatClashOrExceptStillClose(t *testing.T) {
	wantReaders(t, "roles: {a: {writes: [psych/]}, b: {writes: [psych/b.md]}}", "psych/a.md psych/b.md", true, false)
	wantReaders(t, "roles: {a: {reads: [psych/]}, b: {writes: [psych/]}}", "psych/a.md", true, false)
	const excepting = `roles: {a: {reads: ["**", "!psych/"]}, b: {writes: ["{psych,menu}/**", "!menu/a.md"]}}`
	wantReaders(t, excepting, "psych/a.md", false, false)
	wantReaders(t, excepting, "menu/a.md", true, false)
	if _, err := contract.Load("roles: {a: {writes: [psych/, b.md]}, b: {writes: [b.md]}}"); err == nil {
		t.Error("a contract that no release would accept was loaded")
	}
}
