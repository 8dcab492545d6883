// Package reseal makes deletion final. In a round, every member seals what is
// live under a new key, cuts its log, and destroys the keys of all that came before.
package reseal

import (
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
)

// Topic has an event whenever a round is requested, a member reports, or a round becomes done.
const Topic = "reseal"

// ledger is how far the cluster has come. Rounds are numbered from one.
type ledger struct {
	Asked   uint64            `json:"asked"`
	Done    uint64            `json:"done"`
	Reports map[string]report `json:"reports"` // by member id
}

// report is a member's latest scrub, which answers its round and all before it.
type report struct {
	Round       uint64    `json:"round"`
	At          time.Time `json:"at,omitzero"`
	Epoch       uint32    `json:"epoch"`
	BytesBefore int64     `json:"bytes_before"`
	BytesAfter  int64     `json:"bytes_after"`
}

const ledgerKey = "ledger"

var ledgers = table.New[ledger]("reseal")

func loadLedger(tx *op.Tx) ledger {
	l, _ := ledgers.Get(tx, ledgerKey)
	return l
}

func (l ledger) save(tx *op.Tx) {
	ledgers.Put(tx, ledgerKey, l)
	tx.Emit(Topic, nil)
}

// Request asks every member to scrub its state as of this entry or a later one,
// so it covers all that the entry deletes. One scrub answers all rounds that wait.
func Request(tx *op.Tx) (round uint64) {
	l := loadLedger(tx)
	l.Asked++
	l.save(tx)
	return l.Asked
}

// Member is one member's part in a round.
type Member struct {
	Name string    `json:"name"`
	Done bool      `json:"done"`
	At   time.Time `json:"at,omitzero" help:"when it last finished a scrub"`
}

// Status says which of the current members have finished a round. To wait for more, wait for Topic.
func Status(tx *op.Tx, round uint64) (members []Member, done bool) {
	l := loadLedger(tx)
	for _, p := range l.progress(tx.Member(), round).Members {
		members = append(members, p.Member)
	}
	return members, round <= l.Done
}

var whenDone []func(*op.Tx, uint64)

// OnDone declares, at package level, a function to run in the transaction in
// which all rounds up to round become done. Status already says so there.
//
//	var _ = reseal.OnDone(issueReceipts)
func OnDone(run func(tx *op.Tx, round uint64)) struct{} {
	whenDone = append(whenDone, run)
	return struct{}{}
}

// reached returns the last round that all the members have finished.
func (l ledger) reached(members []replicate.Member) uint64 {
	round := l.Asked
	for _, m := range members {
		round = min(round, l.Reports[m.ID].Round)
	}
	return round
}

type reporting struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Report report `json:"report"`
}

// reportOp is also repeated by a member that sees the last one it was waiting for removed.
var reportOp = op.Write(op.Spec{Name: "key.resealed", Resource: "member:name", Internal: true}, func(tx *op.Tx, in reporting) (op.None, error) {
	l, members := loadLedger(tx), cluster.Raft(tx.Member()).Members()
	current := map[string]report{}
	for _, m := range members {
		if current[m.ID] = l.Reports[m.ID]; m.ID == in.ID && in.Report.Round > l.Reports[m.ID].Round {
			in.Report.At = tx.Time()
			current[m.ID] = in.Report
		}
	}
	before := l.Done
	l.Reports = current
	l.Done = max(l.Done, l.reached(members))
	l.save(tx)
	if l.Done > before {
		for _, run := range whenDone {
			run(tx, l.Done)
		}
	}
	return op.None{}, nil
})
