package team_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"folkmoot/node/internal/nodetest"
)

type recalled struct {
	Items []struct {
		Kind, ID, Text, Why string
		Score               float64
		Cut                 bool
	}
	Omitted int
	Notice  string
}

// recall asks through HTTP, and also returns the size of the answer.
func recall(t *testing.T, m *nodetest.Member, token, input string) (answer recalled, size int) {
	t.Helper()
	body, err := m.Post(token, "memory.recall", input)
	nodetest.Must(t, err)
	nodetest.Must(t, json.Unmarshal(body, &answer))
	return answer, len(strings.TrimSpace(string(body)))
}

func TestEightRepeatsAtOnceMakeOneMemoryThatEveryMemberFinds(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	ann := members[0].Agent("ann", "contributor")
	for round := 1; round <= 5; round++ {
		var all sync.WaitGroup
		for i := range 8 {
			all.Go(func() {
				kept, err := members[i%3].Try(ann, "memory.remember", object("text", fmt.Sprintf("Lesson%dx", round)))
				if err != nil || kept["id"] != fmt.Sprint("mem_", round) {
					t.Errorf("round %d: %v, %v", round, kept, err)
				}
				found, err := members[(i+1)%3].Try(ann, "memory.recall", object("query", fmt.Sprintf("Lesson%dx", round), "limit", 1))
				if err != nil || !strings.Contains(fmt.Sprint(found), fmt.Sprint("id:mem_", round)) {
					t.Errorf("round %d: the next member recalls %v, %v", round, found, err)
				}
			})
		}
		all.Wait()
	}
	members[2].Restart()
	members[2].Want(ann, "memory.recall", ``, `{"items":[{},{},{},{},{}]}`)
}

func TestWhatACallerMayNotReadChangesNeitherResultsNorScores(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	m.Agent("cy", "observer")
	say := func(minute int, text string, more ...any) {
		at := fmt.Sprintf("2029-05-01T10:%02d:00Z", minute)
		m.Do(ann, "memory.remember", object(append(more, "text", text, "thread", "rounds", "speaker", "Ann", "at", at)...))
	}
	for i, text := range []string{"The dose was raised.", "Lunch was late.", "A rash came after the dose.", "It rained.", "The rash faded."} {
		say(10*i, text, "embedding", []int{i, 1})
	}
	m.Do(ann, "doc.write", object("path", "ward.md", "content", "## Dose\nCheck the dose twice.\n\n## Lunch\nAt noon.\n"))
	m.Do(ann, "task.add", object("team", "ward", "type", "check", "description", "Look at the rash."))
	sight := func() (seen []string) {
		for _, input := range []string{
			`{"query":"dose rash"}`, `{"query":"what did Ann say of lunch in May 2029"}`, `{"query":"penicillin"}`, `{"query":"peni"}`, `{}`,
			`{"query":"dose","limit":2}`, `{"query":"rash","embedding":[1,1]}`, `{"embedding":[1,0],"limit":2}`, `{"query":"dose","max_bytes":600}`,
		} {
			body, err := m.Post(bob, "memory.recall", input)
			seen = append(seen, fmt.Sprint(input, string(body), err))
		}
		return seen
	}
	before := sight()

	const secret = "Penicillin dose, dose and dose; a rash at lunch."
	tagged := []string{"P-1"}
	m.Do(ann, "session.create", `{"name":"closed","private":true}`)
	for i := range 6 { // between the turns of the thread, so that they would be its neighbours
		say(10*i+1, secret, "private", true, "embedding", []int{1, 0})
		say(10*i+2, secret, "subjects", tagged, "embedding", []int{1, 0, 0})
		say(10*i+3, secret, "session", "closed")
	}
	say(59, secret, "subjects", tagged, "supersedes", "mem_1")
	m.Do(ann, "memory.stash", object("key", "dose", "value", secret, "private", true))
	m.Do(ann, "memory.stash", object("key", "rash", "value", secret, "subjects", tagged))
	m.Do(ann, "mail.send", object("to", "cy", "subject", "dose", "body", secret))
	m.Do(ann, "task.add", object("team", "ward", "type", "dose", "description", secret, "subjects", tagged))
	m.Do(ann, "pattern.stage", object("type", "t", "name", "dose", "reasoning", secret, "confidence", 1, "subjects", tagged))
	m.Do(ann, "doc.append", object("path", "ward.md", "section", "Bed 4", "content", secret, "subjects", tagged))
	m.Do(ann, "doc.write", object("path", "dose.md", "content", secret, "subjects", tagged))

	for i, after := range sight() {
		if after != before[i] {
			t.Errorf("before %s\n after %s", before[i], after)
		}
	}
	if found, _ := recall(t, m, ann, `{"query":"penicillin","limit":100}`); len(found.Items) < 26 {
		t.Errorf("their author finds only %d", len(found.Items))
	}
	m.Want(bob, "memory.remember", object("text", secret), `{"twins":[]}`)
}

func TestTheTrailNamesThoseWhomTheAnswerShows(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "memory.remember", `{"text":"A fever, and a high fever.","subjects":["shown"]}`)
	m.Do(m.Admin, "memory.remember", `{"text":"Last week there was talk of a cough and perhaps a fever.","subjects":["cut"]}`)
	m.Do(m.Admin, "doc.write", `{"path":"ward.md","section":"A","content":"Sleeps well.","subjects":["section"]}`)
	m.Do(m.Admin, "doc.write", `{"path":"ward.md","section":"B","content":"Eats well.","subjects":["neighbour"]}`)

	m.Want(m.Admin, "memory.recall", `{"query":"fever","max_bytes":400}`, `{"items":[{"id":"mem_1"}],"omitted":1}`)
	m.Want(m.Admin, "memory.recall", `{"query":"sleeps"}`, `{"items":[{"kind":"doc"}]}`)
	m.WantTrail(`{"subject":"shown","op":"memory.recall"}`, `[{"actor":"admin"}]`)
	m.WantTrail(`{"subject":"section","op":"memory.recall"}`, `[{"actor":"admin"}]`)
	m.WantTrail(`{"subject":"cut","op":"memory.recall"}`, `[]`)
	m.WantTrail(`{"subject":"neighbour","op":"memory.recall"}`, `[]`)
}

func TestAnAnswerFitsMaxBytes(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for i, padding := range []string{"plain words ", "сло́ва\"\\\n", "漢字", "<&>\u2028"} {
		pad := strings.Repeat(padding, 100)
		m.Do("", "memory.remember", object("text", fmt.Sprint(i, " ", pad, " the Narwhals swam ", pad)))
	}
	whole, wholeSize := recall(t, m, "", `{"query":"narwhal"}`)
	last := 0
	for limit := 64; limit < wholeSize+200; limit += 1 + limit/12 {
		answer, size := recall(t, m, "", object("query", "narwhal", "max_bytes", limit))
		if size > limit || len(answer.Items)+answer.Omitted != 4 || len(answer.Items) < last || limit > 400 && size < min(limit, wholeSize)*2/3 {
			t.Fatalf("for %d bytes it has %d: %+v", limit, size, answer)
		}
		if len(answer.Items) == 0 && (limit > 150 || !strings.HasPrefix(answer.Notice, "raise max_bytes to ")) {
			t.Fatalf("for %d bytes it has no item, and says %q", limit, answer.Notice)
		}
		last = len(answer.Items)
		for i, item := range answer.Items {
			matches := limit < 400 || strings.Contains(item.Text, "Narwhal")
			if item.ID != whole.Items[i].ID || item.Cut == (item.Text == whole.Items[i].Text) || !matches || strings.ContainsRune(item.Text, utf8.RuneError) {
				t.Fatalf("for %d bytes, item %d is %+v", limit, i, item)
			}
		}
	}
	if last != 4 {
		t.Errorf("in the end it has %d items", last)
	}
}

func TestTheBestResultGivesUpItsOtherFieldsForItsText(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	long := strings.Repeat("x", 250)
	m.Do("", "memory.remember", object("text", "The narwhals swam.", "thread", long, "speaker", long, "tags", []string{long}))
	m.Want("", "memory.recall", `{"query":"narwhal","max_bytes":300}`,
		`{"items":[{"id":"mem_1","text":"The narwhals swam.","cut":true,"thread":null}]}`)
}

func TestTheEndOfALongTextIsFound(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	lines := strings.Repeat("Another line of the log, much like the last.\n", 1400)
	m.Do("", "memory.remember", object("text", "A lemur.\n"+lines+"A lemur and a tapir."))
	m.Do("", "memory.stash", object("key", "k", "value", lines+"A tapir."))
	m.Do("", "doc.write", object("path", "log.md", "content", strings.Repeat(lines, 10)))
	for _, animal := range []string{"okapi", "dugong", "tapir"} { // the later ones go to the document's tail
		m.Do("", "doc.append", object("path", "log.md", "content", "Saw the "+animal))
		m.Want("", "memory.recall", object("query", animal, "kinds", []string{"doc"}), `{"items":[{"id":"log.md"}]}`)
	}
	found, _ := recall(t, m, "", `{"query":"tapir lemur"}`)
	var kinds []string
	for _, item := range found.Items {
		if kinds = append(kinds, item.Kind); !strings.Contains(item.Text, "tapir") || len(item.Text) > 4200 {
			t.Errorf("a %s shows %d bytes, which end %q", item.Kind, len(item.Text), item.Text[max(0, len(item.Text)-60):])
		}
	}
	if slices.Sort(kinds); !slices.Equal(kinds, []string{"doc", "memory", "stash"}) {
		t.Errorf("it found %v", kinds)
	}
}

func TestTheTrailNamesThoseWhoseReplacedMemoryMatched(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "memory.remember", `{"text":"She has lupus.","subjects":["jane"]}`)
	m.Do(m.Admin, "memory.remember", `{"text":"It is being looked into.","supersedes":"mem_1"}`)
	m.Do(m.Admin, "memory.remember", `{"text":"It is settled.","supersedes":"mem_2"}`)

	m.Want(m.Admin, "memory.recall", `{"query":"settled"}`, `{"items":[{"id":"mem_3"}]}`)
	m.WantTrail(`{"subject":"jane","op":"memory.recall"}`, `[]`)
	m.Want(m.Admin, "memory.recall", `{"query":"lupus"}`, `{"items":[{"id":"mem_3"}]}`)
	m.WantTrail(`{"subject":"jane","op":"memory.recall"}`, `[{"actor":"admin"}]`)
}

func TestMoreShowsASectionWhoseHeadingRepeats(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	bob := m.Agent("bob", "observer")
	long := strings.Repeat("A line.\n", 1000)
	m.Do(m.Admin, "doc.write", object("path", "d.md", "content", "# A\n## Notes\nNone.\n# B\n## notes\nA gecko.\n# C\nAn ibis.\n"+long))
	m.Do(m.Admin, "doc.append", object("path", "d.md", "content", "# C\nHidden.\n", "subjects", []string{"P-1"}))

	for query, section := range map[string]any{"gecko": nil, "ibis": "C"} {
		found := m.Want(bob, "memory.recall", object("query", query), `{"items":[{"kind":"doc"}]}`)
		input := found["items"].([]any)[0].(map[string]any)["more"].(map[string]any)["input"].(map[string]any)
		encoded, _ := json.Marshal(input)
		read, err := m.Try(bob, "doc.read", string(encoded))
		if err != nil || input["section"] != section || !strings.Contains(fmt.Sprint(read["content"]), query) {
			t.Errorf("%s: doc.read %s: %v", query, encoded, err)
		}
	}
}
