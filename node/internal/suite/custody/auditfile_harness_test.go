package custody_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

var formats = []string{auditfile.JSONL, auditfile.CSV}

func keyOf(t *testing.T, m *nodetest.Member) ed25519.PublicKey {
	key, err := base64.StdEncoding.DecodeString(m.Do(m.Admin, "signing.key", "")["public_key"].(string))
	must(t, err)
	return key
}

func pages(t *testing.T, m *nodetest.Member, from uint64) (all []audit.Page) {
	t.Helper()
	for in := (audit.ExportInput{From: from}); ; {
		var page audit.Page
		must(t, m.Call(t.Context(), m.Admin, "audit.export", in, &page))
		if all, in = append(all, page), (audit.ExportInput{After: page.Next}); page.Next == "" {
			return all
		}
	}
}

func writeTrail(t *testing.T, format string, pages ...audit.Page) string {
	var file bytes.Buffer
	w := auditfile.NewWriter(&file, format)
	for _, page := range pages {
		must(t, w.Write(page))
	}
	return file.String()
}

func verify(t *testing.T, file string, o auditfile.Options) auditfile.Verdict {
	t.Helper()
	v, err := auditfile.Verify(strings.NewReader(file), o)
	must(t, err)
	return v
}

func wantProblem(t *testing.T, what, file, words string) {
	t.Helper()
	if v := verify(t, file, auditfile.Options{}); v.OK || !strings.Contains(v.Problem, words) {
		t.Errorf("%s: got %+v, want a problem with %q", what, v, words)
	}
}

// exportTrail returns a verified export of m, with the inputs that prune it.
func exportTrail(t *testing.T, m *nodetest.Member, from uint64) (v auditfile.Verdict, batches []audit.PruneInput) {
	t.Helper()
	v = verify(t, writeTrail(t, auditfile.CSV, pages(t, m, from)...), auditfile.Options{
		Key: keyOf(t, m), Proven: func(_ audit.Checkpoint, in audit.PruneInput) { batches = append(batches, in) },
	})
	if !v.OK {
		t.Fatal(v.Problem)
	}
	return v, batches
}

// lengthen adds one block, of that many records.
func lengthen(t *testing.T, m *nodetest.Member, records, keyBytes int) {
	m.Do(m.Admin, "policy.set", `{"audit":"all"}`)
	command := []string{"DEL"}
	for i := range records {
		command = append(command, text(i)+strings.Repeat("k", keyBytes))
	}
	conn := redistest.Dial(t, m.RedisAddr())
	conn.Check("AUTH "+m.Admin, "OK")
	conn.Send(redistest.Frame(command...))
	conn.Expect("0")
}

func eraseAndWait(m *nodetest.Member, selector string) {
	id := m.Do(m.Admin, "erase.request", `{`+selector+`,"reason":"ticket 7"}`)["id"]
	m.Want(m.Admin, "erase.status", text(map[string]any{"id": id, "wait": "25s"}), `{"state":"done"}`)
}
