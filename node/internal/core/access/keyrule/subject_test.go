package keyrule

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

func TestATemplateFindsTheSubject(t *testing.T) {
	for _, c := range [][3]string{
		{"{subject}:*", "MRN-1:notes:2", "MRN-1"}, {"{subject}:*", "MRN-1", ""}, {"{subject}:*", ":notes", ""},
		{"{subject}", "a:b", "a:b"}, {"{subject}.json", "a.b.json", "a.b"}, {"{subject}.json", "a.txt", ""},
		{"*:{subject}", "east:A", "A"}, {"v1/*/{subject}/*/end", "v1/x/A/y/z/end", "A"}, {"{subject}:*:", "A:", ""},
		{"{{subject}}:*", "{A}:notes", "A"}, {"{subject}:*", "a\x00b:notes", string(malformed)},
	} {
		rule := tiers.KeyRule{Prefix: "k:", Subject: c[0]}
		if got := SubjectOf(rule, "k:"+c[1]); string(got) != c[2] || rule.CheckSubject() != nil {
			t.Errorf("%s makes %q about %q, want %q (%v)", c[0], c[1], got, c[2], rule.CheckSubject())
		}
	}
}

// search returns the sorted names that are about a subject, and how many it looked at.
func search(rule tiers.KeyRule, names []string, subject op.Subject) (found []string, visited int) {
	sorted := func(span table.Span) iter.Seq[string] {
		return func(yield func(string) bool) {
			for i, _ := slices.BinarySearch(names, span.From); i < len(names) && names[i] < span.To; i++ {
				if visited++; !yield(names[i]) {
					return
				}
			}
		}
	}
	found = slices.Collect((&Rules{WithSubject: []tiers.KeyRule{rule}}).NamesAbout(subject, sorted))
	return found, visited
}

func TestTheSearchFindsEverySpelling(t *testing.T) {
	pieces := []string{"s", "S", "ß", "k", "\u212a", "e", "é", "\u0301", "\u0323", "\u0345", "ι", "한", "\u1112\u1161\u11ab", " ", ":", "-", "\xc3"}
	random := rand.New(rand.NewPCG(1, 2))
	names := make([]string, 1500)
	for i := range names {
		for range 1 + random.IntN(4) {
			names[i] += pieces[random.IntN(len(pieces))]
		}
		names[i] = "k:" + names[i] + []string{"", ":x"}[i%2]
	}
	slices.Sort(names)
	for _, template := range []string{"{subject}", "{subject}:*", "*-{subject}:x", "{subject}é*"} {
		rule, about := tiers.KeyRule{Prefix: "k:", Subject: template}, map[string][]string{}
		for _, name := range names {
			subject := SubjectOf(rule, name).Canonical()
			about[subject] = append(about[subject], name)
		}
		for i := 0; i < len(names); i += 10 {
			subject := SubjectOf(rule, names[i])
			if got, _ := search(rule, names, subject); subject != "" && !slices.Equal(got, about[subject.Canonical()]) {
				t.Fatalf("with %s, %+q has %+q, want %+q", template, subject, got, about[subject.Canonical()])
			}
		}
	}
}

func TestTheSearchPassesOverOtherSubjects(t *testing.T) {
	var names []string
	for i := range 100_000 {
		names = append(names, fmt.Sprintf("k:MRN-%d:notes", i))
	}
	slices.Sort(names)
	if found, visited := search(tiers.KeyRule{Prefix: "k:", Subject: "{subject}:*"}, names, "mrn-512"); len(found) != 1 || visited > 50 {
		t.Errorf("it found %q among %d names that it looked at", found, visited)
	}
}
