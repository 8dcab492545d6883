package redisproto

import (
	"strings"
	"testing"
)

func matches(t *testing.T, pattern, name string) bool {
	t.Helper()
	p, err := CompileGlob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return p.Match(name)
}

func TestDialect(t *testing.T) {
	long := strings.Repeat("?", 300)
	for _, c := range []struct{ pattern, prefix, yes, no string }{
		{"", "", "", "a"},
		{"user:*", "user:", "user:", "user"},
		{"a*b*c", "a", "abxbcc", "abxbcb"},
		{"a?", "a", "a\xff", "aé"},
		{`a\*b*`, "a*b", "a*bc", "axbc"},
		{`a\`, `a\`, `a\`, "a"},
		{"[c-a]", "", "b", "d"},
		{"[^a-c]", "", "d", "b"},
		{`[\]]`, "", "]", `\`},
		{"[a-]x]", "", "^", "-"},
		{"x[ab", "x", "xb", "x[ab"},
		{"*" + long + "z", "", "a" + long + "z", long[1:] + "zy"},
	} {
		if !matches(t, c.pattern, c.yes) || matches(t, c.pattern, c.no) || GlobPrefix(c.pattern) != c.prefix {
			t.Errorf("%q should start with %q, and match %q but not %q", c.pattern, c.prefix, c.yes, c.no)
		}
	}
}

// With backtracking, this would outlast any test timeout.
func TestHostilePatternEnds(t *testing.T) {
	if matches(t, strings.Repeat("*a", 2000)+"*b", strings.Repeat("a", 64<<10)) {
		t.Error("it matched")
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("h[^a-c]*l?o", "hello")
	f.Add(`\[*\`, `[x\`)
	f.Add("*"+strings.Repeat("a?", 40)+"*b", strings.Repeat("a", 90)+"b")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if len(pattern) > 500 || len(name) > 500 {
			return
		}
		got := matches(t, pattern, name)
		if want := model(pattern, name); got != want {
			t.Fatalf("%q on %q: got %t", pattern, name, got)
		}
		if got && !strings.HasPrefix(name, GlobPrefix(pattern)) {
			t.Fatalf("%q matches %q, which lacks its prefix", pattern, name)
		}
	})
}

// model keeps, for each length of name, whether the pattern so far matches that much.
func model(pattern, name string) bool {
	reached := make([]bool, len(name)+1)
	reached[0] = true
	for pattern != "" {
		if pattern[0] == '*' {
			for i := range len(name) {
				reached[i+1] = reached[i+1] || reached[i]
			}
			pattern = pattern[1:]
			continue
		}
		var takes [256]bool
		pattern = cutStep(pattern, &takes)
		for i := len(name); i > 0; i-- {
			reached[i] = reached[i-1] && takes[name[i-1]]
		}
		reached[0] = false
	}
	return reached[len(name)]
}
