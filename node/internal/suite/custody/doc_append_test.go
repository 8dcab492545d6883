package custody_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
)

var appendSeeds = flag.Uint64("append-seeds", 6, "how many documents each comparison of appends makes")

// twins are two clusters that must give the same answers. The first is appended to, and the second is the reference.
type twins struct {
	t     *testing.T
	sites [2]site
	*rand.Rand
	path  string
	lines int // written so far, which keeps them apart
}

func startTwins(t *testing.T, contract string) *twins {
	w := &twins{t: t, sites: [2]site{startSite(t), startSite(t)}}
	for _, s := range w.sites {
		roles := map[string][]string{}
		if contract != "" {
			s.Do(s.Admin, "contract.apply", nodetest.Object("content", contract))
			roles = map[string][]string{"ann": {"editor"}, "bob": {"scribe"}, "cat": {"nurse"}, "dan": {"editor"}}
		}
		for _, name := range []string{"ann", "bob", "cat", "dan"} {
			input := nodetest.Object("name", name, "tier", "contributor", "roles", roles[name])
			s.tokens[name] = s.Do(s.Admin, "identity.add", input)["token"].(string)
		}
		for _, grant := range [][2]string{{"ann", "*"}, {"bob", "*"}, {"cat", "p1"}} {
			s.Do(s.Admin, "access.grant", nodetest.Object("to", grant[0], "subject", grant[1]))
		}
	}
	return w
}

func (w *twins) pick(from ...string) string { return from[w.IntN(len(from))] }

// alike takes away the one difference that the twins' documents may have, which is their first line.
func alike(text string) string { return strings.ReplaceAll(text, ";;;", ";-;") }

func (w *twins) answer(twin int, who, operation, input string) string {
	s := w.sites[twin]
	result, err := s.Try(s.tokens[who], operation, input)
	return alike(fmt.Sprint(text(result), err))
}

func (w *twins) wantSame(what, got, want string) {
	w.t.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(at-300, 0)
	w.t.Fatalf("%s\n got …%.600s\nwant …%.600s", what, got[at:], want[at:])
}

func (w *twins) both(who, operation string, pairs ...any) {
	w.t.Helper()
	input := nodetest.Object(append(pairs, "path", w.path)...)
	w.wantSame(fmt.Sprintf("%s: %s %.300s", who, operation, input), w.answer(0, who, operation, input), w.answer(1, who, operation, input))
}

// line returns some Markdown, which is mostly a plain line or an item.
func (w *twins) line() string {
	w.lines++
	form := w.pick("words of line %d", "words of line %d", "- item %d", "- [ ] goal %d", "\nparagraph %d")
	if w.IntN(3) == 0 {
		form = w.pick("```", "```", "~~~", "```\ncode %d\n```", "---", "===", "...", "", "\n", "seen before", "seen before", "- [x] done",
			"## Day %d", "## Day %d", "### Notes", "### Part %d", "# Top %d", "Under %d\n---", "Over %d\n===", "> under %d\n> ---", "## Plan", "> quote %d", "> ## Quoted %d",
			"  - inner %d", "  lazy %d", "    code %d", "10. ten %d", "<div>", "<!-- %d", "-->", "key: %d", "spaces %d  ", "* * *", "-")
	}
	return strings.ReplaceAll(form, "%d", fmt.Sprint(w.lines))
}

// begin writes a document that is long enough to have a tail, with few sections or with many.
func (w *twins) begin(seed uint64, starts [2]string) {
	w.Rand, w.path = rand.New(rand.NewPCG(seed, 1)), fmt.Sprintf("%s%d.md", []string{"log", "ward", "goals"}[seed%3], seed)
	filler := func(lines int) string {
		var all strings.Builder
		form := w.pick("some earlier words, number %d\n", "- an earlier item, number %d\n", "an earlier paragraph, number %d\n\n")
		for range lines {
			w.lines++
			fmt.Fprintf(&all, form, w.lines)
		}
		return all.String()
	}
	content := w.pick("", "# A title\n", "# Log\n") + filler(100)
	for _, name := range []string{"Plan", "Round"} {
		content += "\n## " + name + "\n" + filler(60)
	}
	for day := range []int{0, 0, 3, 80}[w.IntN(4)] {
		content += fmt.Sprintf("%s## Old %d\n%s", w.pick("", "\n"), day, filler(4))
	}
	for i, s := range w.sites {
		s.Do(s.tokens["ann"], "doc.write", nodetest.Object("path", w.path, "content", starts[i]+content))
	}
}

func (w *twins) section() string {
	return w.pick("", "", "", "", "", "", "Plan", "Round", "Round", "Notes", "Old 1", "Old 40", "New")
}

// subjects tags some of the writes to every other document.
func (w *twins) subjects(seed uint64) []string {
	if seed%2 == 0 || w.IntN(3) > 0 {
		return nil
	}
	return strings.Fields(w.pick("p1", "p1", "p1", "p2", "p1 p2", fmt.Sprint("q", w.lines)))
}

func (w *twins) compareSome(version int) {
	w.t.Helper()
	reader := w.pick("ann", "cat", "dan")
	w.both(reader, "doc.read", "section", w.section())
	switch w.IntN(8) {
	case 0:
		w.both(reader, "doc.read", "version", 1+w.IntN(version))
	case 1:
		w.both(reader, "doc.diff")
	case 2:
		w.both(reader, "doc.list")
	case 3:
		w.both(reader, "doc.history", "section", w.section(), "newest", true, "limit", 5)
	}
}

// compareCustody compares the documents as an import of each gives them, and then as an erasure leaves them.
func (w *twins) compareCustody(paths []string) {
	w.t.Helper()
	compareAll := func() {
		for _, w.path = range paths {
			for _, reader := range []string{"ann", "cat", "dan"} {
				w.both(reader, "doc.read")
				w.both(reader, "doc.read", "version", 60)
				w.both(reader, "doc.history", "limit", 1000)
			}
		}
	}
	var logged [2]float64
	for i, s := range w.sites {
		logged[i] = s.Do(s.Admin, "log.meter", "")["bytes"].(float64)
	}
	if logged[0] > 0.8*logged[1] {
		w.t.Errorf("the twins logged %v bytes, so few appends can have gone to a tail", logged)
	}

	reference, imported := w.sites[1], w.sites[0].beside()
	imported.load(w.sites[0].export(`{}`), export.Options{})
	for name := range reference.tokens {
		if name != "admin" {
			imported.issue(name)
		}
	}
	w.sites[1] = imported
	compareAll()

	w.sites[1] = reference
	const erasure = `{"subject":"p2","reason":"r","shared":"erase"`
	var plans [2]string
	for i, s := range w.sites {
		plan := s.Do(s.Admin, "erase.request", erasure+`,"dry_run":true}`)
		plans[i] = alike(text([]any{plan["counts"], plan["shared"]}))
		id := s.Do(s.Admin, "erase.request", erasure+"}")["id"]
		s.Want(s.Admin, "erase.status", nodetest.Object("id", id, "wait", "2m"), `{"state":"done"}`)
	}
	w.wantSame("the erasure's plan", plans[0], plans[1])
	compareAll()
}

const appendsToEach = 110

var startsWithRule = regexp.MustCompile(`^(-+|=+)\n`)

func TestAppendsGiveWhatTheSameWholeWritesGive(t *testing.T) {
	t.Parallel()
	w := startTwins(t, "")
	var paths []string
	for seed := range *appendSeeds {
		start := []string{"", "", "", "---\ntitle: t\n---\n", "---\nopen: front matter\n"}[seed%5]
		w.begin(seed, [2]string{start, start})
		for step := range appendsToEach {
			who, section, added, subjects := w.pick("ann", "bob"), w.section(), w.line(), w.subjects(seed)
			input := func(content string) string {
				return nodetest.Object("path", w.path, "section", section, "content", content, "subjects", subjects)
			}
			seen, _ := w.sites[1].Try(w.sites[1].Admin, "doc.read", nodetest.Object("path", w.path, "section", section))
			whole, _ := seen["content"].(string)
			if whole != "" && !strings.HasSuffix(whole, "\n\n") && startsWithRule.MatchString(added+"\n") {
				whole += "\n"
			}
			if whole += added; added != "" && !strings.HasSuffix(added, "\n") {
				whole += "\n"
			}
			w.wantSame(fmt.Sprint("step ", step, ": ", input(added)),
				w.answer(0, who, "doc.append", input(added)), w.answer(1, who, "doc.write", input(whole)))
			w.compareSome(step + 1)
		}
		paths = append(paths, w.path)
	}
	w.compareCustody(paths)
}

const wardContract = `
append_only: ["goals*"]
roles:
  editor: {writes: ["log*", "goals*"], reads: ["ward*"], appends: ["ward*", "ward*#Plan", "ward*#Round"]}
  scribe: {reads: ["log*", "goals*"], appends: ["log*", "goals*"], writes: ["ward*#Plan"]}
  nurse: {reads: ["ward*#Notes"], appends: ["log*"], writes: ["ward*#Round"]}
`

// No whole write does what an append by one who sees only a part does. So here the reference is appended to as well.
// Its first line opens front matter that nothing closes, and such a document is parsed whole for every append.
func TestAppendsUnderAContractAndToClosedSectionsAreJudgedAsOnTheWholeText(t *testing.T) {
	t.Parallel()
	w := startTwins(t, wardContract)
	var paths []string
	for seed := range *appendSeeds {
		w.begin(seed, [2]string{";-;\n", ";;;\n"})
		for step := range appendsToEach {
			input := []any{"section", w.section(), "content", w.line(), "subjects", w.subjects(seed)}
			if w.IntN(10) == 0 {
				input = append(input, "if_version", w.IntN(step+2))
			}
			w.both(w.pick("ann", "ann", "bob", "cat", "dan"), "doc.append", input...)
			w.compareSome(step + 1)
		}
		paths = append(paths, w.path)
	}
	w.compareCustody(paths)
}

func TestAnAppendLogsAboutAsMuchToALongDocumentAsToAShortOne(t *testing.T) {
	t.Parallel()
	const line, appends = "a line of about forty bytes, number %d\n", 100
	s := startSite(t)
	for name, c := range map[string]struct {
		form, section string
		headingEvery  int
		subjects      []string
	}{
		"paragraph": {form: line},
		"list":      {form: "- " + line},
		"sections":  {form: line, headingEvery: 50},
		"section":   {form: line, headingEvery: 50, section: "Day 2"},
		"tagged":    {form: line, subjects: []string{"p1"}},
	} {
		var logged [2]float64
		for i, lines := range []int{250, 20_000} {
			var content strings.Builder
			for n := range lines {
				if c.headingEvery > 0 && n%c.headingEvery == 0 {
					fmt.Fprintf(&content, "\n## Day %d\n", n/c.headingEvery)
				}
				fmt.Fprintf(&content, c.form, n)
			}
			path := fmt.Sprint(name, lines)
			s.Do(s.Admin, "doc.write", nodetest.Object("path", path, "content", content.String(), "subjects", c.subjects))
			add := func(n int) {
				s.Do(s.Admin, "doc.append", nodetest.Object("path", path, "section", c.section, "content", fmt.Sprintf(c.form, n*n)))
			}
			add(0) // which gives the document its tail
			_, logged[i] = s.logs(func() {
				for n := range appends {
					add(n)
				}
			})
		}
		if logged[1] == 0 || logged[1] > 3*logged[0] {
			t.Errorf("%s: an append logs %.0f bytes to a short document, and %.0f to a long one", name, logged[0]/appends, logged[1]/appends)
		}
	}
}

func TestAnErasureLeavesNothingOfALineInATail(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	long := strings.Repeat("an earlier line\n", 500)
	w.Do(w.Admin, "doc.write", nodetest.Object("path", "d", "content", long))
	w.Do(w.Admin, "doc.append", `{"path":"d","content":"a first tag","subjects":["p0"]}`)
	for _, line := range []string{"## Zebulon", "zebulon is better", "zebulon goes home"} {
		w.Do(w.Admin, "doc.append", nodetest.Object("path", "d", "content", line, "subjects", []string{"p1"}))
	}
	// The tail has the subject's label in the place of the text, and a hold lets it be stored afresh.
	w.Want(w.Admin, "hold.place", `{"subject":"p1"}`, `{"counts":{"documents":1,"document_versions":3,"document_texts":4}}`)
	w.Do(w.Admin, "doc.write", `{"path":"d","content":"zebulon is well","subjects":["p1"],"section":"Zebulon"}`)
	w.Do(w.Admin, "doc.append", `{"path":"d","content":"zebulon calls","subjects":["p1"]}`)
	w.Do(w.Admin, "hold.release", `{"subject":"p1"}`)
	w.Do(w.Admin, "doc.append", `{"path":"d","content":"zebulon again","subjects":["p3"]}`)
	for _, subject := range []string{"p3", "p1"} {
		w.await(w.erase(`"shared":"erase","subject":"` + subject + `"`))
	}
	if got := w.Do(w.Admin, "doc.read", `{"path":"d"}`)["content"].(string); strings.TrimSpace(got) != long+"a first tag" {
		t.Errorf("the document ends in %q", got[len(long)-20:])
	}
	if files := w.Remnants("ebulon"); files != nil {
		t.Errorf("the lines are still in %v", files)
	}
}

func TestAppendsStopAtADocumentsLimits(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for path, c := range map[string]struct{ content, added, words string }{
		"bytes":    {strings.Repeat(strings.Repeat("x", 63)+"\n", 1<<14-3), strings.Repeat("y", 63), "1 MiB"},
		"lines":    {strings.Repeat("x\n", 50_000-3), "y", "50000 lines"},
		"headings": {strings.Repeat("## h\n> # q\n", 2498) + "## last\n", "### y", "5000 headings"},
	} {
		s.Do(s.Admin, "doc.write", nodetest.Object("path", path, "content", c.content))
		for range 3 {
			s.Do(s.Admin, "doc.append", nodetest.Object("path", path, "content", c.added))
		}
		s.WantError(s.Admin, "doc.append", nodetest.Object("path", path, "content", c.added), "too_large", c.words)
	}
}
