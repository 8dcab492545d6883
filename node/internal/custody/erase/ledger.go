package erase

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/safeguard"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// LedgerTopic has an event whenever the ledger changes.
const LedgerTopic = "erasure.ledger"

// entry is what the ledger says of an erasure. Its first hash is the selector's.
type entry struct {
	ID   string    `json:"id"`
	At   time.Time `json:"at"`
	Kind string    `json:"kind"`
	// KeyRules is the id in ruleSets of the rules that said whom keys were about, if any did.
	KeyRules string `json:"key_rules,omitempty"`
	marks
}

// ruleSets let a restore find the same keys in a backup that is older than a rule. Many entries share one.
var ruleSets = table.New[[]tiers.KeyRule]("erasure.keyrules") // by hash

// keepKeyRules stores the rules in force that have a subject, and returns their id.
func keepKeyRules(tx *op.Tx, h hasher) (id string) {
	if rules := keyrule.Current(tx).WithSubject; len(rules) > 0 {
		id = h.sum(string(op.Encode(rules)))
		ruleSets.Put(tx, id, rules)
	}
	return id
}

var ledger = table.New[entry]("erasure.ledger") // by time and number

const entryNumbers = table.Counter("erasure")

func timeKey(millis int64) string { return table.Sortable(uint64(max(millis, 0))) }

// enter adds the entry to the ledger, and stores its erasure as just begun.
func (e entry) enter(tx *op.Tx, begun erasure) {
	ledger.Put(tx, timeKey(e.At.UnixMilli())+table.Sortable(entryNumbers.Next(tx)), e)
	begun.ID, begun.State, begun.Stage = e.ID, pending, stageRemoving
	begun.Kind, begun.SelectorHash, begun.RequestedAt = e.Kind, e.Hashes[0], e.At
	begun.Shared = e.Shared
	erasures.Put(tx, e.ID, begun)
	tx.Emit(LedgerTopic, nil)
}

const (
	ledgerType = "folkmoot.erasure.ledger"
	// MaxLedgerBytes bounds a ledger's file, which takes about 200 bytes for each erasure.
	MaxLedgerBytes = 256 << 20
)

// Ledger is what a ledger's file signs.
type Ledger struct {
	Type string `json:"type"`
	// Cluster wrote it. Those restored from one another sign with the same key, and each has a ledger of its own.
	Cluster string `json:"cluster"`
	// WrittenAt is a time before which every erasure of that cluster is in it.
	WrittenAt time.Time `json:"written_at"`
	Entries   []entry   `json:"entries"`
	// KeyRules are those that the entries point to.
	KeyRules map[string][]tiers.KeyRule `json:"key_rules,omitempty"`

	// EndedGrants and Safeguards let a restore close what its backup would open again. They are as they stood
	// after the entry of the log that Seq counts. A ledger of format 1 has none of the three.
	EndedGrants access.Ended     `json:"ended_grants,omitempty"`
	Safeguards  safeguard.Sealed `json:"safeguards,omitempty"`
	Seq         uint64           `json:"seq,omitempty"`

	// Succession leads from the first signing key to the one that signed this, for a backup from before a reissue.
	Succession []signing.Signed `json:"succession,omitempty"`
}

// SignLedger returns every erasure so far and the safeguards in force, and names nobody. The state must be no older than asOf.
func SignLedger(tx *op.Tx, asOf time.Time) signing.Signed {
	l := Ledger{Type: ledgerType, Cluster: cluster.ID(tx.Member()), WrittenAt: asOf, Entries: []entry{}}
	for _, e := range ledger.Scan(tx, table.All) {
		l.Entries = append(l.Entries, e)
	}
	l.KeyRules = maps.Collect(ruleSets.Scan(tx, table.All))
	l.EndedGrants, l.Safeguards, l.Seq = access.EndedGrants(tx), safeguard.Seal(tx), tx.Seq()
	l.Succession = signing.Succession(tx)
	return signing.Sign(tx, l)
}

var ledgerOp = op.Read(op.Spec{
	Name: "erase.ledger",
	Help: "Give the signed ledger of erasures, holds and revocations, which restore applies to an older backup. It names nobody.",
	Tier: tiers.Steward, Resource: "erasure",
}, func(tx *op.Tx, _ op.None) (signing.Signed, error) { return SignLedger(tx, tx.Time()), nil })

// LedgerFile is a file as it was read, which has yet to be trusted.
type LedgerFile struct{ signing.Signed }

// ReadLedger reads what erase.ledger gave.
func ReadLedger(path string) (f LedgerFile, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return f, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxLedgerBytes {
		return f, fmt.Errorf("it is larger than a ledger can be (%d MiB)", MaxLedgerBytes>>20)
	}
	text, err := io.ReadAll(io.LimitReader(file, MaxLedgerBytes))
	if err == nil && (json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &f) != nil || f.Statement == "") {
		err = errors.New("it is not a ledger of erasures, or it is cut short")
	}
	return f, err
}

// Open checks that the holder of key signed the file, and that it is a ledger.
func (f LedgerFile) Open(key ed25519.PublicKey) (l Ledger, _ error) {
	if err := f.Signed.Open(key, &l); err != nil {
		return l, err
	}
	if l.Type != ledgerType {
		return l, fmt.Errorf("it is a %.80q, and not a ledger of erasures", l.Type)
	}
	return l, nil
}

// Unknown returns the part of the ledger that the state has no record of.
func (l Ledger) Unknown(tx *op.Tx) Ledger {
	l.Entries = slices.DeleteFunc(slices.Clone(l.Entries), func(e entry) bool { return erasures.Has(tx, e.ID) })
	return l
}

// ErasedElsewhere returns a test of whether the state has erased a label in an erasure that this ledger does not have.
func (l Ledger) ErasedElsewhere(tx *op.Tx) func(op.Label) bool {
	known, m := map[string]bool{}, newMatcher(tx)
	for _, e := range l.Entries {
		known[e.ID] = true
	}
	for _, e := range ledger.Scan(tx, table.All) {
		if !known[e.ID] {
			m.add(e.marks, e.At.UnixMilli())
		}
	}
	return func(label op.Label) bool {
		_, found := m.find(label, 0)
		return found
	}
}

// Latest returns the id of the last erasure, or "" if there has been none.
func Latest(tx *op.Tx) string {
	for key := range ledger.KeysBackward(tx, table.All) {
		e, _ := ledger.Get(tx, key)
		return e.ID
	}
	return ""
}

// Since returns a test of whether a label has been erased after the erasure that Latest
// once gave. With an id that this cluster does not know, every erasure counts.
func Since(tx *op.Tx, id string) func(op.Label) bool {
	m := newMatcher(tx)
	for key := range ledger.KeysBackward(tx, table.All) {
		e, _ := ledger.Get(tx, key)
		if e.ID == id {
			break
		}
		m.add(e.marks, e.At.UnixMilli())
	}
	return func(label op.Label) bool {
		if len(m.erasedAt) == 0 {
			return false
		}
		_, found := m.find(label, 0)
		return found
	}
}
