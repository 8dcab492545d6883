package fuzz_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/datadir/seal"
)

// edit damages a file that cannot be a seed itself, since it has a key or a time of its own in each run.
func edit(file []byte, at uint16, remove uint8, insert []byte) []byte {
	start := int(at) % (len(file) + 1)
	return append(append(bytes.Clone(file[:start]), insert...), file[min(start+int(remove), len(file)):]...)
}

func addEdits(f *testing.F) {
	f.Add(uint16(0), uint8(0), []byte(nil))
	f.Add(uint16(20), uint8(1), []byte{0xff})
	f.Add(uint16(130), uint8(200), []byte("\n{}\n"))
	f.Add(uint16(700), uint8(1), []byte("1"))
}

// A backup, and a sealed record or keyring: any change is refused.
func FuzzSealedFiles(f *testing.F) {
	addEdits(f)
	key, content := must(archive.Passphrase("words").NewKey()), strings.Repeat("state", 100)
	var backup bytes.Buffer
	must(0, archive.Write(&backup, key, archive.Manifest{Bytes: int64(len(content))}, strings.NewReader(content)))
	keyring := seal.New()
	record, wrapped := keyring.Seal(nil, []byte(content), nil), must(keyring.Wrap([]byte("secret")))
	f.Fuzz(func(t *testing.T, at uint16, remove uint8, insert []byte) {
		try := func(what string, whole []byte, open func([]byte) error) {
			file := edit(whole, at, remove, insert)
			if err := open(file); (err == nil) != bytes.Equal(file, whole) {
				t.Fatalf("%s, changed: %t, gives %v", what, !bytes.Equal(file, whole), err)
			}
		}
		try("a backup", backup.Bytes(), func(file []byte) error {
			r, err := archive.Open(bytes.NewReader(file), key)
			if err != nil {
				return err
			}
			return r.Feed(func(io.Reader) error { return nil })
		})
		try("a record", record, func(file []byte) error { _, err := keyring.Open(nil, file, nil); return err })
		try("a keyring", wrapped, func(file []byte) error { _, err := seal.Unwrap(file, []byte("secret")); return err })
	})
}

// An export, an audit export in both formats, and a ledger of erasures: one that passes says what it said.
func FuzzCheckedFiles(f *testing.F) {
	addEdits(f)
	m := start(f)
	m.furnish()
	_, export, err := m.post("/v1/export", "{}")
	survey := must(lines.Verify(strings.NewReader(must(export, err))))
	key := ed25519.PublicKey(must(base64.StdEncoding.DecodeString(m.Do(m.Admin, "signing.key", "")["public_key"].(string))))
	var page audit.Page
	must(0, m.Call(f.Context(), m.Admin, "audit.export", nil, &page))
	trails := map[*bytes.Buffer]auditfile.Verdict{}
	for _, format := range []string{auditfile.JSONL, auditfile.CSV} {
		file := new(bytes.Buffer)
		must(0, auditfile.NewWriter(file, format).Write(page))
		if trails[file] = must(auditfile.Verify(bytes.NewReader(file.Bytes()), auditfile.Options{Key: key})); !trails[file].OK {
			f.Fatal(trails[file].Problem)
		}
	}
	signed := m.Do(m.Admin, "erase.ledger", "")
	ledger, path := must(json.Marshal(signed)), filepath.Join(f.TempDir(), "ledger")
	m.Stop()

	f.Fuzz(func(t *testing.T, at uint16, remove uint8, insert []byte) {
		if got, err := lines.Verify(bytes.NewReader(edit([]byte(export), at, remove, insert))); err == nil && got.Trailer != survey.Trailer {
			t.Fatalf("a changed export passes: %+v", got)
		}
		for file, want := range trails {
			if got, _ := auditfile.Verify(bytes.NewReader(edit(file.Bytes(), at, remove, insert)), auditfile.Options{Key: key}); got.OK && got != want {
				t.Fatalf("a changed trail passes: %+v", got)
			}
		}
		must(0, os.WriteFile(path, edit(ledger, at, remove, insert), 0o600))
		if file, err := erase.ReadLedger(path); err == nil {
			if _, err := file.Open(key); err == nil && file.Statement != signed["statement"] {
				t.Fatalf("a changed ledger passes: %s", file.Statement)
			}
		}
	})
}
