package pathglob_test

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"folkmoot/tiers/pathglob"
)

func parse(t *testing.T, text string) pathglob.Glob {
	t.Helper()
	g, err := pathglob.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestAPathHasOneSpelling(t *testing.T) {
	for _, text := range []string{"é/b", "./é//b/", `\é\b`, "/x/../é/./b", "e\u0301/b"} {
		if p, err := pathglob.Clean(text); p != "é/b" || parse(t, text).String() != "é/b" {
			t.Errorf("%q is %q, %v, and as a glob %q", text, p, err, parse(t, text))
		}
	}
}

func TestWhatIsNoPathOrGlobIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		"": "names nothing", "a/..": "names nothing", " ": "names nothing", "/../a": "above the root", `a\..\..\b`: "above the root",
		"a\n": "control", "a\u0085": "control", "\xff": "UTF-8", strings.Repeat("a", 1025): "longer",
	} {
		_, cleanErr := pathglob.Clean(text)
		_, parseErr := pathglob.Parse(text)
		for _, err := range []error{cleanErr, parseErr} {
			if err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%.20q: got %v, want …%s…", text, err, words)
			}
		}
	}
	for text, words := range map[string]string{
		"[": "not closed", "[]": "not closed", "[!]": "not closed", "[a/b]": "not closed", "{a,b": "not closed", "a}": "closes nothing",
		"[z-a]": "backwards", "a/[.]": "no path", "**/../a": "after a wildcard", "{a,..}/b": "above the root",
		strings.Repeat("{a,b}", 200): "64 alternatives", "{a,b,c,d,e}" + strings.Repeat("x", 1000): "4096 bytes",
	} {
		if _, err := pathglob.Parse(text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.20q: got %v, want …%s…", text, err, words)
		}
	}
}

func TestOverlapsAtTheEdges(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{".?", "?.", false}, {".*", "?", false}, {".*", "*.", true}, {"[.a][.a]", "[.b]*", true}, {"[.a]", "[.b]", false},
		{"a[!x]b", "a/b", false}, {"a[+-9]b", "a[!+-.0-9]b", false}, {"[*]", "a", false}, {"[[]id]", "?id?", true},
		{"[]a]", "]", true}, {"[a-]", "-", true}, {"{[,}],b}", ",", true}, {"{a,{b,c/d}}", "c/*", true}, {"a,b", "a?b", true},
		{"a/**/**", "a", true}, {"a**b", "a/b", false}, {"e{\u0301,x}", "é", true}, {"?", "e\u0301", true}, {"a", "A", false},
		{strings.Repeat("*a", 300) + "b", strings.Repeat("a", 1000), false},
	} {
		if a, b := parse(t, c.a), parse(t, c.b); pathglob.Overlaps(a, b) != c.want || pathglob.Overlaps(b, a) != c.want {
			t.Errorf("%.40s and %.40s: want %v", a, b, c.want)
		}
	}
}

func TestPrefixIsAsLongAsItCanBe(t *testing.T) {
	for text, want := range map[string]string{"src/**": "src/", "src/a*": "src/a", "src/a": "src/a/", "**/a": "", "s/{aé,aè}": "s/a"} {
		if prefix, complete := parse(t, text).Prefix(); prefix != want || complete != (text == "src/a") {
			t.Errorf("%s has the prefix %q, %v", text, prefix, complete)
		}
	}
}

func TestSuffixIsAsLongAsItCanBe(t *testing.T) {
	for text, want := range map[string]string{"src/**": "", "**/*.go": ".go", "src/a": "/src/a", "**/a": "/a", "{aé,bé}/s": "é/s"} {
		if suffix, complete := parse(t, text).Suffix(); suffix != want || complete != (text == "src/a") {
			t.Errorf("%s has the suffix %q, %v", text, suffix, complete)
		}
	}
}

// Each universe has a path for any two of its globs that overlap at all.
func TestAgainstDoublestarOverEveryPath(t *testing.T) {
	t.Run("characters", func(t *testing.T) {
		pieces := []string{"a", "b", ".", "*", "*", "?", "[.a]", "[!a]", "[a-b]", "{a,b.}"}
		compare(t, sequences(3, "", pieces), sequences(7, "", []string{"a", "b", "."}))
	})
	t.Run("names", func(t *testing.T) {
		pieces := []string{"a", "b", "*", "**", "**", "[!a]", "{a,b/a}"}
		compare(t, sequences(4, "/", pieces), sequences(10, "/", []string{"a", "b"}))
	})
}

// sequences returns every way to join up to n pieces.
func sequences(n int, separator string, pieces []string) []string {
	all, longest := pieces, pieces
	for range n - 1 {
		var longer []string
		for _, head := range longest {
			for _, piece := range pieces {
				longer = append(longer, head+separator+piece)
			}
		}
		all, longest = append(all, longer...), longer
	}
	return all
}

func compare(t *testing.T, texts, paths []string) {
	random := rand.New(rand.NewPCG(1, 2))
	var globs []pathglob.Glob
	var sets []*big.Int // a bit for each path
	for len(globs) < 120 {
		text := texts[random.IntN(len(texts))]
		if text == "." || text == ".." || !strings.Contains(text, "/") && strings.Contains(text, "**") {
			continue
		}
		g, set := parse(t, text), new(big.Int)
		prefix, complete := g.Prefix()
		suffix, whole := g.Suffix()
		for i, path := range paths {
			if path == "." || path == ".." {
				continue
			}
			want := reference(text, path)
			if g.Match(pathglob.Path(path)) != want {
				t.Fatalf("%s on %s: want %v", text, path, want)
			}
			if want && (!strings.HasPrefix(path+"/", prefix) || complete && path+"/" != prefix) {
				t.Fatalf("%s matches %s, but has the prefix %q, %v", text, path, prefix, complete)
			}
			if want && (!strings.HasSuffix("/"+path, suffix) || whole && "/"+path != suffix) {
				t.Fatalf("%s matches %s, but has the suffix %q, %v", text, path, suffix, whole)
			}
			if want {
				set.SetBit(set, i, 1)
			}
		}
		globs, sets = append(globs, g), append(sets, set)
	}
	for i, a := range globs {
		for j, b := range globs {
			if want := new(big.Int).And(sets[i], sets[j]).Sign() != 0; pathglob.Overlaps(a, b) != want {
				t.Fatalf("%s and %s: want %v", a, b, want)
			}
		}
	}
}

// reference evens out two habits of doublestar's: its negated classes match a
// slash, and its last ** stands for nothing only after some kinds of name.
func reference(glob, path string) bool {
	if shorter, ok := strings.CutSuffix(glob, "/**"); ok && reference(shorter, path) {
		return true
	}
	return doublestar.MatchUnvalidated(strings.ReplaceAll(glob, "[!", "[!/"), path)
}
