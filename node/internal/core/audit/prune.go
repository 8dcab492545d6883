package audit

import (
	"encoding/hex"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var pruneOp = op.Write(op.Spec{
	Name: "audit.prune",
	Help: "Remove the oldest records of the audit trail, which an export must hold: the command takes its file, and the operation one checkpoint.",
	Tier: tiers.Steward, Human: true, Resource: "audit",
}, prune)

// PruneInput shows that the caller has read the records of one checkpoint.
type PruneInput struct {
	Checkpoint signing.Signed `json:"checkpoint" help:"from the export: its statement, signature and public_key"`
	Proof      string         `json:"proof" max:"64" help:"the digest of that checkpoint's records, computed from the stored export"`
	Before     time.Time      `json:"before,omitzero" help:"stop at the first record from this time on"`
}

// Pruning is what a prune did.
type Pruning struct {
	Removed uint64 `json:"removed"`
	Pruned  uint64 `json:"pruned" help:"how many records are gone in all, which is the seq of the last"`
	Held    bool   `json:"held,omitempty" help:"it stopped at a record that a legal hold covers"`
}

func prune(tx *op.Tx, in PruneInput) (Pruning, error) {
	pruned, _ := base(tx)
	length, _ := head(tx)
	c, err := openCheckpoint(in.Checkpoint, signing.PublicKey(tx), signing.FormerKeys(tx))
	switch {
	case err != nil:
		return Pruning{}, op.Invalid("the checkpoint cannot be used: %v; prune with `folkmoot audit prune FILE`, from an export of this cluster", err)
	case contentsOf(in.Proof) != c.Contents:
		return Pruning{}, op.Precondition("the proof is not that of records %d to %d; `folkmoot audit prune FILE` computes it from the stored export", c.From, c.Through)
	case c.Through <= pruned:
		return Pruning{Pruned: pruned}, nil
	case c.From > pruned+1:
		return Pruning{}, op.Precondition("the trail is pruned from its start, and records %d to %d come before these; prune with their export first", pruned+1, c.From-1)
	case c.Through > length || !leadsTo(tx, c): // a restored cluster has the same key
		return Pruning{}, op.Conflict("this trail does not have the exported records %d to %d, as happens after a restore; make a new export, and prune with that", c.From, c.Through)
	}

	last, held := in.reach(tx, pruned, c.Through)
	if held && last == pruned {
		return Pruning{}, ErrHeld(last + 1)
	}
	if last > pruned {
		if err := pruneGuard(tx, last); err != nil {
			return Pruning{}, err
		}
		tx.About("audit", seqRange(pruned+1, last))
		cut(tx, pruned, last)
	}
	return Pruning{last - pruned, last, held}, nil
}

// ErrHeld is the refusal to prune a record.
func ErrHeld(seq uint64) error {
	return op.Denied("a legal hold covers record %d, so it and all after it stay; see holds with hold.list, and end one with hold.release", seq)
}

func leadsTo(tx *op.Tx, c Checkpoint) bool {
	end := digestAfter(tx, c.Through)
	return hex.EncodeToString(end[:]) == c.Head
}

// reach returns the last record that may go.
func (in PruneInput) reach(tx *op.Tx, pruned, through uint64) (last uint64, held bool) {
	holds := table.Restricted(tx).Held
	for seq, l := range links(tx, pruned+1, through, false) {
		switch {
		case !in.Before.IsZero() && !time.UnixMilli(l.AtMillis).Before(in.Before):
			return seq - 1, false
		case len(holds) > 0 && holds.Covers(l.record().concerns(tx)...):
			return seq - 1, true
		}
	}
	return through, false
}

// cut removes the records after pruned, up to last.
func cut(tx *op.Tx, pruned, last uint64) {
	end := digestAfter(tx, last)
	bases.Put(tx, "", end[:], last, op.Never)
	for pruned < last {
		b := holding(tx, pruned+1)
		var rest []byte // none removes the block
		if pruned = b.last(); pruned > last {
			rest = codec.Encode(b.from(last + 1))
		}
		tx.PutBlock(b.last(), rest)
	}
}
