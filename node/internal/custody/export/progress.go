package export

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"time"

	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// resumable is how long a cluster remembers how far a file has come.
const resumable = 7 * 24 * time.Hour

// Tally says what became of an export's records. Each is in one of the first five counts.
type Tally struct {
	Imported int `json:"imported"`
	Present  int `json:"present"`  // the cluster had the same
	InUse    int `json:"in_use"`   // something else had its id or name, or its whole's
	Expired  int `json:"expired"`  // by now, or as every lease does
	Orphaned int `json:"orphaned"` // what it is part of has gone meanwhile
	// Erased counts those of the imported that this cluster had erased.
	Erased  int      `json:"erased"`
	Notices []string `json:"notices,omitempty"`
}

func (t *Tally) add(other Tally) {
	t.Imported, t.Present, t.InUse = t.Imported+other.Imported, t.Present+other.Present, t.InUse+other.InUse
	t.Expired, t.Orphaned, t.Erased = t.Expired+other.Expired, t.Orphaned+other.Orphaned, t.Erased+other.Erased
	for _, notice := range other.Notices {
		t.notice(notice)
	}
}

func (t *Tally) notice(text string) {
	if text != "" && !slices.Contains(t.Notices, text) {
		t.Notices = append(t.Notices, text)
	}
}

// progress is committed with the records that it counts, so each is imported once however often it is sent.
type progress struct {
	Attempt string `json:"attempt"`
	Next    int    `json:"next"` // records so far
	Done    bool   `json:"done"`
	Tally
}

var (
	imports = table.New[progress]("import") // by the file's digest
	// leftOut has a keyed hash of each whole that an attempt has skipped, so that its parts are too.
	leftOut = table.NewSpace("import.left")
)

func begin(tx *op.Tx, s step, _ []byte) (progress, error) {
	if s.Again && !s.DryRun {
		imports.Delete(tx, s.File)
	}
	p, _ := s.progress(tx)
	return p, nil
}

func (s step) progress(tx *op.Tx) (progress, op.Instant) {
	if p, found := imports.Get(tx, s.File); found && (!s.Again || !s.DryRun) {
		return p, imports.Expires(tx, s.File)
	}
	return progress{Attempt: rand.Text()}, tx.Now().Add(resumable)
}

func (p progress) mark(tx *op.Tx, ref table.Ref) string {
	mac := hmac.New(sha256.New, signing.Secret(tx, "import"))
	mac.Write([]byte(p.Attempt + ref.Table + "\x00" + ref.Key))
	return string(mac.Sum(nil)[:16])
}
