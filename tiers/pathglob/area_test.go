package pathglob_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"folkmoot/tiers/pathglob"
)

func area(t *testing.T, text string) pathglob.Area {
	t.Helper()
	a, err := pathglob.ParseArea(text)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAreasOverlapAsPeopleMeanThem(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"src/auth src/auth/login.ts", "src/auth **/*.ts", "src/* src/a/b.go", ".github **/*.yml", "v1.2 **/*.go",
			"conf.d conf.d/a.conf", "conf.d/ **/*.conf", `SRC\Auth src/auth/x`, "CAFE\u0301.md café.md", "STRASSE.md straße.md",
			"web/[slug] web/[SLUG]/page.tsx", "app/[[]id].ts app/[id].ts", "[[...all]]/a.ts */a.ts", "a[].go *.go",
			"conf.d **/*.conf", "Makefile makefile/a.go", "Makefile/ **/*.go", "src/profile **/*.go",
			"[A-M]*.go b.go", "log[0-9].txt log7.txt", "*.[ch] a.C", "[!a]*.go b.go",
		},
		false: {
			"src/auth src/authz/a.ts", "a.go **/*.md", "*.go *.md", "**/*.js chart.js/a.css", "src/*.go src/a/b.go",
			"web/[slug]/page.tsx web/[lang]/page.tsx", "web/[slug]/** web/s/page.tsx", "[post-uuid].ts p.ts", "a[1].txt a1.txt",
			"Makefile **/*.go", "**/dockerfile **/*.go", "web/.gitignore web/**/*.ts", "**/*.d **/*.go",
			"[a-m]*.go [!a-m]*.go", "[!a]*.go A.go",
		},
	} {
		for _, pair := range pairs {
			first, second, _ := strings.Cut(pair, " ")
			if a, b := area(t, first), area(t, second); a.Overlaps(b) != want || b.Overlaps(a) != want {
				t.Errorf("%s: the overlap is not %v", pair, want)
			}
		}
	}
}

func TestAGlobsAreaKeepsAllThatItMatched(t *testing.T) {
	for glob, files := range map[string]string{"[ab].go": "a.go B.go [ab].go", "[!a].go": "A.go", "[À-Ö].go": "É.go é.go", "[a[].go": "[.go"} {
		g, err := pathglob.Parse(glob)
		for file := range strings.FieldsSeq(files) {
			if err != nil || !g.Area().Overlaps(pathglob.File(file)) {
				t.Errorf("%s has lost %s (%v)", glob, file, err)
			}
		}
	}
}

func TestAnEscapedNameIsThatFileAlone(t *testing.T) {
	for name, other := range map[string]string{"[0-9].go": "1.go", "{a,b}.go": "a.go", "a*.go": "ab.go", "a[.go": "a.go", "[[].go": "[.go", "[id].go": "i.go"} {
		if a := area(t, pathglob.Escape(name)); !a.Overlaps(pathglob.File(name)) || a.Overlaps(pathglob.File(other)) {
			t.Errorf("%s is escaped as %s", name, a)
		}
	}
}

// An index of areas relies on what String, Prefix and Suffix promise.
func TestOverlappingAreasAgreeAtTheirEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields(`a A b / / .d . * ** ? [ ] [a] [a-c] [!a] [[] { , } {a,b.d} É ß \`)
	var areas []pathglob.Area
	for len(areas) < 400 {
		var text strings.Builder
		for range 1 + random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if a, err := pathglob.ParseArea(text.String()); err == nil {
			if again := area(t, a.String()); !again.Overlaps(a) || again.String() != a.String() {
				t.Errorf("%s is stored as %s, which is read as %s", text.String(), a, again)
			}
			areas = append(areas, a)
		}
	}
	for _, a := range areas {
		aStart, aSingle := a.Prefix()
		aEnd, _ := a.Suffix()
		for _, b := range areas {
			if !a.Overlaps(b) {
				continue
			}
			bStart, bSingle := b.Prefix()
			bEnd, _ := b.Suffix()
			aLeads, bLeads := strings.HasPrefix(bStart, aStart), strings.HasPrefix(aStart, bStart)
			endsAgree := strings.HasSuffix(aEnd, bEnd) || strings.HasSuffix(bEnd, aEnd) || aSingle && aLeads || bSingle && bLeads
			if !aLeads && !bLeads || !endsAgree {
				t.Errorf("%s and %s overlap, and an index would not find that", a, b)
			}
		}
	}
}
