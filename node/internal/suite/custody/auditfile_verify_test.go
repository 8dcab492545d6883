package custody_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/nodetest"
)

const samples = "../../core/audit/auditfile/testdata/"

var newFixture = flag.String("new-fixture", "", "write the samples `NAME`.jsonl and NAME.csv from this version")

// eventful is a trail that was pruned, has had erasures, and has names that a spreadsheet would run.
func eventful(t *testing.T) (*nodetest.Member, audit.Page) {
	m := nodetest.Start(t)
	bond, gone := m.Agent("007", "contributor"), m.Agent("gone", "contributor")
	_, batches := exportTrail(t, m, 0)
	m.Do(m.Admin, "audit.prune", text(batches[0]))
	m.Do(bond, "memory.stash", `{"key":"a;=1+1;\"b\",'é","value":1,"subjects":["=cmd();@x"]}`)
	m.Do(bond, "memory.stash", `{"key":"chart","value":1,"subjects":["patient-7"]}`)
	m.Do(gone, "memory.stash", `{"key":"note","value":1}`)
	eraseAndWait(m, `"subject":"patient-7"`)
	eraseAndWait(m, `"agent":"gone"`)
	return m, pages(t, m, 0)[0]
}

func TestAnExportVerifiesAfterAPruneAndErasures(t *testing.T) {
	t.Parallel()
	m, page := eventful(t)
	for _, format := range formats {
		file := writeTrail(t, format, page)
		v := verify(t, file, auditfile.Options{Key: keyOf(t, m)})
		if !v.OK || !v.Pinned || v.Pruned == 0 || v.First != v.Pruned+1 || strings.Contains(file, "patient-7") || strings.Contains(file, "gone/note") {
			t.Fatalf("%+v for:\n%s", v, file)
		}
		m.Want(m.Admin, "audit.verify", fmt.Sprintf(`{"records":%d}`, v.Records), fmt.Sprintf(`{"ok":true,"head":%q}`, v.Head))
		m.Want(m.Admin, "audit.verify", fmt.Sprintf(`{"records":%d}`, v.Pruned), fmt.Sprintf(`{"ok":true,"head":%q}`, v.Previous))
		if *newFixture != "" {
			must(t, os.WriteFile(samples+*newFixture+"."+format, []byte(file), 0o644))
		}
	}
	for _, separator := range ",;" {
		r := csv.NewReader(strings.NewReader(writeTrail(t, auditfile.CSV, page)))
		r.Comma, r.LazyQuotes, r.FieldsPerRecord = separator, true, -1
		rows, err := r.ReadAll()
		must(t, err)
		for _, cell := range slices.Concat(rows...) {
			if cell == "007" || strings.IndexAny(cell, "=+-@\t\r") == 0 {
				t.Errorf("split at %c, a spreadsheet would not take %q for text", separator, cell)
			}
		}
	}
	m.WantError(m.Agent("robot", "steward"), "audit.export", "", "denied", "human")
	m.WantError(m.Admin, "audit.export", `{"from":1}`, "not_found", "pruned")
	m.WantError(m.Admin, "audit.export", `{"from":9999}`, "not_found", "no record 9999")
	m.WantError(m.Admin, "audit.export", `{"after":"7"}`, "invalid", "earlier page")
}

const fixtureKey, fixtureHead = "CwB6H+XOx+h8A0je4fvlvrzjTlI/+2Z0AOTQveqRYeg=", "d61d5a6cb44ef650853be96210fd61e75190924545b8d2b4aae955b77bad92dd"

// The files were written by the first version that had exports. Never replace them: add others.
func fixture(t *testing.T, format string) string {
	file, err := os.ReadFile(samples + "format1." + format)
	must(t, err)
	return strings.ReplaceAll(string(file), "\r\n", "\n")
}

func TestAnOldExportStillVerifiesHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	key, _ := base64.StdEncoding.DecodeString(fixtureKey)
	for _, format := range formats {
		file := fixture(t, format)
		want := verify(t, file, auditfile.Options{Key: key})
		if !want.OK || want.Head != fixtureHead {
			t.Fatalf("%s: %+v", format, want)
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
		for _, saved := range []string{"\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), "\n" + strings.ReplaceAll(file, "\n", "\n\n"), strings.TrimSpace(file), wide} {
			if v := verify(t, saved, auditfile.Options{Key: key}); v != want {
				t.Errorf("%.20q: %+v", saved, v)
			}
		}
		if v := verify(t, file, auditfile.Options{}); !v.OK || v.Pinned {
			t.Errorf("with no key: %+v", v)
		}
		other, _, _ := ed25519.GenerateKey(nil)
		if v := verify(t, file, auditfile.Options{Key: other}); v.OK || !strings.Contains(v.Problem, "another cluster") {
			t.Errorf("with another key: %+v", v)
		}
	}
	if v := verify(t, strings.ReplaceAll(fixture(t, auditfile.JSONL), `,"op":`, `, "op": `), auditfile.Options{}); !v.OK {
		t.Errorf("with spaces: %+v", v)
	}
}

func TestBulkAnyChangedByteOrLineIsFound(t *testing.T) {
	t.Parallel()
	for _, format := range formats {
		file := fixture(t, format)
		for at := 0; at < len(file)-1; at += 7 {
			changed := []byte(file)
			changed[at] ^= 1
			wantProblem(t, fmt.Sprint(format, " byte ", at), string(changed), "")
			wantProblem(t, fmt.Sprint(format, " cut at ", at), file[:at], "")
		}
		lines := slices.Collect(strings.Lines(file))
		last := len(lines) - 1
		join := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "") }
		for i := range last {
			wantProblem(t, "a removal", join(lines[:i], lines[i+1:]), "line")
			wantProblem(t, "a repeat", join(lines[:i+1], lines[i:]), "line")
			wantProblem(t, "a swap", join(lines[:i], lines[i+1:i+2], lines[i:i+1], lines[i+2:]), "line")
			wantProblem(t, "a cut", join(lines[:i+1]), "cut off")
		}
		wantProblem(t, "a gap", join(lines[:3], lines[4:]), "line 4: there is a gap")
		wantProblem(t, "an addition", file+lines[last], "after the export's last record")
		wantProblem(t, "an edit", strings.Replace(file, "007", "008", 1), "was changed")
	}
	for _, shown := range []string{`"actor":"eve","actor":"007"`, `"actor":"eve","Actor":"007"`, `"actor":"007","note":"approved"`, `"actor":"007","statement":""`} {
		wantProblem(t, shown, strings.Replace(fixture(t, auditfile.JSONL), `"actor":"007"`, shown, 1), "not a record")
	}
	v, err := auditfile.Verify(io.MultiReader(strings.NewReader("{"), endless{}), auditfile.Options{})
	if err != nil || !strings.Contains(v.Problem, "longer than") {
		t.Errorf("an endless line: %+v, %v", v, err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

// hashOf and the test below follow docs/audit-format.md, and share no code with the product.
func hashOf(start []byte, items ...string) string {
	for _, item := range items {
		start = append(binary.BigEndian.AppendUint32(start, uint32(len(item))), item...)
	}
	sum := sha256.Sum256(start)
	return hex.EncodeToString(sum[:])
}

func raw(digits string) string {
	data, _ := hex.DecodeString(digits)
	return string(data)
}

func TestAnEditWithItsHashesMendedIsFound(t *testing.T) {
	t.Parallel()
	lines := slices.Collect(strings.Lines(fixture(t, auditfile.JSONL)))
	edited := func(edit func(*audit.Entry)) string {
		var page audit.Page
		var c audit.Checkpoint
		must(t, json.Unmarshal([]byte(lines[0]), &page.Checkpoint))
		must(t, json.Unmarshal([]byte(page.Checkpoint.Statement), &c))
		for previous := c.Previous; len(page.Items) < len(lines)-1; {
			var e audit.Entry
			must(t, json.Unmarshal([]byte(lines[len(page.Items)+1]), &e))
			edit(&e)
			actor, about := e.ActorCommitment, e.AboutCommitment
			if actor == "" {
				actor = hashOf(nil, raw(e.ActorSalt), e.Actor)
			}
			if about == "" {
				about = hashOf(nil, append([]string{raw(e.AboutSalt), e.Resource}, e.Labels...)...)
			}
			start := []byte(raw(previous))
			for _, n := range []uint64{e.Seq, uint64(nodetest.Epoch.UnixMilli()), e.Count} {
				start = binary.BigEndian.AppendUint64(start, n)
			}
			e.Hash = hashOf(start, e.Op, e.Outcome, e.Door, raw(actor), raw(about))
			previous, page.Items = e.Hash, append(page.Items, e)
		}
		return writeTrail(t, auditfile.JSONL, page)
	}
	if edited(func(*audit.Entry) {}) != strings.Join(lines, "") {
		t.Fatal("the hashes are not computed as documented")
	}
	wantProblem(t, "a new outcome", edited(func(e *audit.Entry) { e.Outcome = "denied" }), "not those that were signed")
	wantProblem(t, "a name passed off as erased", edited(func(e *audit.Entry) {
		if e.Actor == "007" {
			e.Actor, e.ActorSalt, e.ActorCommitment = "[erased]", "", hashOf(nil, raw(e.ActorSalt), e.Actor)
		}
	}), "made to look erased")
	wantProblem(t, "a name for an erased one", edited(func(e *audit.Entry) { e.Actor = strings.Replace(e.Actor, "[erased]", "eve", 1) }), "was changed")
}
