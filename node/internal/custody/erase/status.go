package erase

import (
	"cmp"
	"slices"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var statusOp = op.Read(op.Spec{
	Name: "erase.status",
	Help: "Show how far an erasure has come, and its signed receipt once every member has destroyed the old bytes.",
	Tier: tiers.Steward, Resource: "erasure:id",
}, status)

type statusInput struct {
	ID   string      `json:"id" max:"128" help:"the id that erase.request gave"`
	Wait op.Patience `json:"wait,omitempty" help:"how long to wait for it to be done"`
}

func status(tx *op.Tx, in statusInput) (erasure, error) {
	e, ok := erasures.Get(tx, in.ID)
	if !ok {
		return e, op.NotFound("there is no erasure %.80q; erase.list shows them", in.ID)
	}
	if e.State == pending {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{reseal.Topic}})
	}
	return e.shown(tx), nil
}

// noRound is one that no member can have finished.
const noRound = 1<<64 - 1

func (e erasure) shown(tx *op.Tx) erasure {
	if e.State != done {
		e.Members, _ = reseal.Status(tx, cmp.Or(e.Round, noRound))
		e.Unreached = cluster.UnreachedMembers(tx)
	}
	e.Countersigned = signing.Countersign(tx, e.Receipt)
	return e
}

var listOp = op.Read(op.Spec{
	Name: "erase.list",
	Help: "List the erasures, oldest first, or those of one subject, agent, session id, pattern or prefix.",
	Tier: tiers.Steward, Resource: "erasure",
}, list)

type listInput struct {
	selector.Selector
	Newest bool `json:"newest,omitempty" help:"list the newest first"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[erasure], error) {
	var wanted []string
	if in.Selector != (selector.Selector{}) {
		t, err := in.Resolve(tx.AsServer())
		if err != nil {
			return op.List[erasure]{}, err
		}
		if in.Subject != "" && !access.Knows(tx, in.Subject) {
			return op.List[erasure]{}, access.Refusal(tx)
		}
		for _, label := range spellings(t.Label) {
			wanted = append(wanted, newHasher(tx).sum(string(label)))
		}
	}
	keys := ledger.Keys(tx, table.All.After(in.After))
	if in.Newest {
		keys = ledger.KeysBackward(tx, table.Span{To: in.After})
	}
	return op.Collect(tx, in.Page, func(yield func(string, erasure) bool) {
		for key := range keys {
			entered, _ := ledger.Get(tx, key)
			if wanted != nil && !slices.Contains(wanted, entered.Hashes[0]) {
				continue
			}
			if e, _ := erasures.Get(tx, entered.ID); !yield(key, e.shown(tx)) {
				return
			}
		}
	}, nil), nil
}

// resealing has the erasures that wait for a round, by round/id.
var resealing = table.New[string]("erasure.resealing")

func roundKey(round uint64) string { return table.Sortable(round) + "/" }

// receipt is the statement that the cluster signs.
type receipt struct {
	Type         string              `json:"type"`
	ID           string              `json:"id"`
	Kind         string              `json:"kind"`
	SelectorHash string              `json:"selector_hash"`
	Reason       string              `json:"reason"`
	RequestedBy  string              `json:"requested_by"`
	RequestedAt  time.Time           `json:"requested_at"`
	DoneAt       time.Time           `json:"done_at"`
	Counts       selector.Counts     `json:"counts"`
	Shared       string              `json:"shared,omitempty"`
	Kept         selector.Counts     `json:"kept,omitempty"`
	AuditRecords int                 `json:"audit_records"`
	Replayed     bool                `json:"replayed,omitempty"`
	Members      []reseal.Member     `json:"members"`
	Unreached    []cluster.Unreached `json:"unreached,omitempty"`
}

var _ = reseal.OnDone(func(tx *op.Tx, round uint64) {
	for key, e := range erasures.Follow(tx, resealing.Scan(tx, table.Span{To: roundKey(round + 1)})) {
		e.Members, _ = reseal.Status(tx, e.Round)
		e.Unreached = cluster.UnreachedMembers(tx)
		e.State, e.Stage, e.DoneAt = done, "", tx.Time()
		e.Receipt = new(signing.Sign(tx, receipt{
			Type: "folkmoot.erasure.receipt", ID: e.ID, Kind: e.Kind, SelectorHash: e.SelectorHash, Reason: e.Reason,
			RequestedBy: e.RequestedBy, RequestedAt: e.RequestedAt, DoneAt: e.DoneAt,
			Counts: e.Counts, Shared: e.Shared, Kept: e.Kept, AuditRecords: e.AuditRecords, Replayed: e.Replayed, Members: e.Members,
			Unreached: e.Unreached,
		}))
		erasures.Put(tx, e.ID, e)
		resealing.Delete(tx, key)
	}
})
