package govern_test

import (
	"os"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// firm is a member under a contract, whose identities are made as they are named.
type firm struct {
	*nodetest.Member
	t      *testing.T
	tokens map[string]string
}

func example(t testing.TB) string {
	text, err := os.ReadFile("../../../../docs/contract.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// startFirm applies a contract, unless that is empty.
func startFirm(t *testing.T, contract string) firm {
	m := nodetest.Start(t)
	f := firm{m, t, map[string]string{"admin": m.Admin}}
	if contract != "" {
		f.apply(contract)
	}
	return f
}

func (f firm) apply(contract string) {
	f.t.Helper()
	f.Do(f.Admin, "contract.apply", in("content", contract))
}

// as returns the token of "name:role,role", of "role" for a holder of that name, or of "name:" for an
// agent steward with no role. The director is a human, and the others are contributors.
func (f firm) as(who string) string {
	f.t.Helper()
	if f.tokens[who] == "" {
		name, roles, named := strings.Cut(who, ":")
		if !named {
			roles = name
		}
		kind, tier := "agent", "contributor"
		if strings.Contains(roles, "director") {
			kind = "human"
		} else if roles == "" {
			tier = "steward"
		}
		held := strings.FieldsFunc(roles, func(r rune) bool { return r == ',' })
		f.tokens[who] = f.Do(f.Admin, "identity.add", in("name", name, "kind", kind, "tier", tier, "roles", held))["token"].(string)
	}
	return f.tokens[who]
}

// in makes a JSON object of names and values.
var in = nodetest.Object

// at is the input for a place, written as path#Section.
func at(place string, pairs ...any) string {
	path, section, _ := strings.Cut(place, "#")
	return in(append(pairs, "path", path, "section", section)...)
}

func (f firm) write(who, place, content string) map[string]any {
	f.t.Helper()
	return f.Do(f.as(who), "doc.write", at(place, "content", content))
}

func (f firm) refuseWrite(who, place, content, words string) {
	f.t.Helper()
	f.WantError(f.as(who), "doc.write", at(place, "content", content), "denied", words)
}

func (f firm) wantText(who, place, want string) {
	f.t.Helper()
	if got := f.Do(f.as(who), "doc.read", at(place))["content"]; got != want {
		f.t.Errorf("%s reads %s as\n%q, want\n%q", who, place, got, want)
	}
}
