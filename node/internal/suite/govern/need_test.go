package govern_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// tagged runs an operation on a place with some subjects, and gives the content as the reason too.
func (f firm) tagged(who, operation, place, content string, subjects ...string) map[string]any {
	f.t.Helper()
	return f.Do(f.as(who), operation, at(place, "content", content, "reason", content, "subjects", append([]string{}, subjects...)))
}

func (f firm) grant(who, subject string) {
	f.t.Helper()
	f.as(who)
	name, _, _ := strings.Cut(who, ":")
	f.Do(f.Admin, "access.grant", in("to", name, "subject", subject))
}

// wantUnseen looks for some words in all that the reader can learn of a document.
func (f firm) wantUnseen(who, path string, versions int, words ...string) {
	f.t.Helper()
	calls := [][2]string{{"doc.list", "{}"}, {"doc.read", at(path)}, {"doc.history", at(path)}, {"goal.list", at(path)}, {"doc.diff", at(path)}}
	for v := 1; v <= versions; v++ {
		calls = append(calls, [2]string{"doc.read", at(path, "version", v)}, [2]string{"doc.diff", at(path, "to", v)})
	}
	for _, call := range calls {
		out, err := f.Try(f.as(who), call[0], call[1])
		answer, _ := json.Marshal(out)
		for _, word := range words {
			if strings.Contains(fmt.Sprint(string(answer), err), word) {
				f.t.Errorf("%s finds %q with %v: %s %v", who, word, call, answer, err)
			}
		}
	}
}

func (f firm) ward() {
	f.tagged("ann:", "doc.write", "ward.md", "# The ward\n\n## Rota\nnights\n")
	f.tagged("ann:", "doc.write", "ward.md#Bed 1", "- [ ] zebra fever", "jane")
	f.tagged("bob:", "doc.append", "ward.md#Bed 2", "quokka cough", "john")
}

func TestADocumentShowsTheSectionsThatOneNeedsToKnow(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	cursor := f.Do(f.as("sam:"), "event.list", `{}`)["next"]
	f.ward()
	f.grant("gus:", "JANE")
	const rota, jane = "# The ward\n\n## Rota\nnights\n\n", "## Bed 1\n\n- [ ] zebra fever\n\n"
	f.wantText("sam:", "ward.md", rota)
	f.wantText("ann:", "ward.md", rota+jane)
	f.wantText("gus:", "ward.md", rota+jane)
	f.wantText("admin", "ward.md#Bed 2", "quokka cough\n")
	f.WantError(f.as("sam:"), "doc.read", at("ward.md#Bed 1"), "denied", "access.grant")
	f.WantError(f.as("sam:"), "doc.read", at("ward.md#Bed 9"), "denied", "access.grant")
	f.WantError(f.as("sam:"), "doc.write", at("ward.md#Bed 1", "content", "x"), "denied", "access.grant")
	f.Want(f.as("sam:"), "doc.history", at("ward.md"), `{"items":[{"version":1}]}`)
	f.Want(f.as("sam:"), "event.list", in("after", cursor, "kinds", []string{"doc"}), `{"items":[{"name":"ward.md"}]}`)

	// One who sees a part rewrites that part, and may add to the rest without seeing it.
	f.Do(f.as("sam:"), "doc.write", at("ward.md", "content", "# The ward\n\n## Rota\ndays\n", "if_version", 1))
	f.tagged("sam:", "doc.append", "ward.md#Bed 1", "ate well")
	f.wantText("admin", "ward.md", "# The ward\n\n## Rota\ndays\n\n## Bed 1\n\n- [ ] zebra fever\nate well\n\n## Bed 2\n\nquokka cough\n")
	f.wantText("ann:", "ward.md#Bed 1", "- [ ] zebra fever\nate well\n")

	// Tagged text stays closed when a write without tags renames, edits, removes or restores it.
	for _, bed := range []string{"## Cot\n- [ ] zebra fever\n", "## Crib\n- [x] zebra fever gone\n", "", "## Back\n- [ ] zebra fever\n"} {
		f.tagged("admin", "doc.write", "ward.md", "# The ward\n\n## Rota\ndays "+fmt.Sprint(len(bed))+"\n\n"+bed)
	}
	f.wantUnseen("sam:", "ward.md", 9, "zebra", "quokka", "jane", "john", "Bed", "Cot")
	f.wantUnseen("gus:", "ward.md", 9, "quokka", "john")
	f.wantText("gus:", "ward.md#Back", "- [ ] zebra fever\n")
}

func TestADocumentWithNothingToShowIsNotListed(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.tagged("ann:", "doc.write", "zebra.md", "flu ", "jane")
	f.WantError(f.as("sam:"), "doc.read", at("zebra.md"), "denied", "access.grant")
	f.WantError(f.as("sam:"), "doc.write", at("zebra.md", "content", "mine"), "denied", "access.grant")
	f.WantError(f.as("sam:"), "doc.write", at("zebra.md", "content", ""), "denied", "access.grant")
	f.Want(f.as("sam:"), "doc.append", at("zebra.md", "content", "more"), `{"subjects":null}`)
	f.Want(f.as("sam:"), "doc.list", `{}`, `{"items":[]}`)
	f.wantText("ann:", "zebra.md", "flu \nmore\n")

	// A section closes when it gains a tagged line, or is written again with the tag that was forgotten.
	f.write("ann:", "b.md", "## A\none\n\n## B\ntwo\n\n## C\nthree\n")
	f.tagged("ann:", "doc.append", "b.md#A", "flu", "jane")
	f.tagged("ann:", "doc.write", "b.md#B", "two", "jane")
	f.wantText("sam:", "b.md", "## C\nthree\n")
}

func TestOldVersionsOfALongHistoryStayClosed(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.grant("gus:", "p1")
	for i := range 104 {
		f.tagged("ann:", "doc.append", "log.md", fmt.Sprintf("## Note\nseen %d\n", i), fmt.Sprint("p", i%50))
	}
	const notes = "## Note\nseen 1\n## Note\nseen 51\n"
	f.Want(f.as("gus:"), "doc.read", at("log.md", "version", 52), in("content", notes))
	f.Want(f.as("gus:"), "doc.read", at("log.md", "version", 102), in("content", notes+"## Note\nseen 101\n", "subjects", []string{"p1"}))
	f.Want(f.as("gus:"), "doc.history", at("log.md"), `{"items":[{"version":2},{"version":52},{"version":102}]}`)
}

const wardContract = `
roles:
  chief:
    human: true
    reads: ['**']
  nurse:
    decider: chief
    writes: [chart.md]
    gates: [review]
  clerk:
    parent: nurse
    reads: ['**']
`

func startWard(t *testing.T) (f firm, chief string) {
	f = startFirm(t, wardContract)
	return f, f.Do(f.Admin, "identity.add", in("name", "cy", "kind", "human", "tier", "contributor", "roles", []string{"chief"}))["token"].(string)
}

func TestADeciderReadsWhatIsAddressedToItAndNoMore(t *testing.T) {
	t.Parallel()
	f, chief := startWard(t)
	run := f.Do(f.as("nurse"), "run.begin", in("role", "nurse", "subjects", []string{"jane"}))["id"]
	f.tagged("nurse", "doc.write", "chart.md", "zebra\n", "jane")
	f.Do(f.as("nurse"), "gate.request", in("run", run, "gate", "review"))
	f.WantError(f.as("clerk"), "run.show", in("id", run), "denied", "access.grant")
	f.WantError(f.as("nan:nurse"), "run.begin", in("role", "nurse"), "conflict", "another run is open")
	f.Want(chief, "run.show", in("id", run), `{"changes":[],"hidden":1}`)
	f.WantError(chief, "gate.approve", in("run", run, "gate", "review"), "denied", "cannot read")
	f.Do(chief, "gate.reject", in("run", run, "gate", "review"))

	flag := f.Do(f.as("nurse"), "flag.raise", in("to", "chief", "text", "zebra", "subjects", []string{"jane"}))["id"]
	f.Want(chief, "flag.ack", in("id", flag), `{"text":"zebra"}`)

	f.grant("clerk", "jane")
	quoting := f.Do(f.as("clerk"), "proposal.open", at("chart.md", "content", "zebra\nmore\n", "reason", "r"))["id"]
	f.Want(chief, "proposal.show", in("id", quoting), `{"reason":"r","diff":null,"content":null}`)
	f.WantError(chief, "proposal.approve", in("id", quoting), "denied", "access.grant")
	f.WantError(f.as("cal:clerk"), "proposal.show", in("id", quoting), "denied", "access.grant")
	told := f.Do(f.as("clerk"), "proposal.open", at("chart.md", "content", "well\n", "reason", "r", "subjects", []string{"jane"}))["id"]
	f.Want(chief, "proposal.show", in("id", told), `{"diff":null,"content":"well\n"}`)
	f.Do(chief, "proposal.approve", in("id", told))
	f.wantText("admin", "chart.md", "well\n")

	// A proposal changes only what its proposer sees, whoever approves it.
	blind := f.Do(f.as("cal:clerk"), "proposal.open", at("chart.md", "content", "## Rota\ndays\n", "reason", "r"))
	if strings.Contains(fmt.Sprint(blind), "well") {
		t.Errorf("the proposer is shown closed text: %v", blind)
	}
	f.Do(chief, "proposal.approve", in("id", blind["id"]))
	f.wantText("admin", "chart.md", "well\n\n## Rota\ndays\n")

	f.Do(f.Admin, "identity.update", in("name", "nurse", "roles", []string{}))
	f.Do(f.as("nan:nurse"), "run.begin", in("role", "nurse"))
}
