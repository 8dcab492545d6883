package audit

import (
	"encoding/hex"
	"fmt"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var verifyOp = op.Read(op.Spec{
	Name: "audit.verify",
	Help: "Check the audit trail's hash chain from its first record to its last.",
	Tier: tiers.Steward, Resource: "audit", Here: true,
}, verify)

type verdict struct {
	OK      bool   `json:"ok"`
	Records uint64 `json:"records"`
	Head    string `json:"head"`
	Problem string `json:"problem,omitempty"`
}

func verify(tx *op.Tx, _ op.None) (verdict, error) {
	length, want := head(tx)
	var seq, checked uint64 // the links followed, and those of them that a stored digest has confirmed
	var end digest
	for {
		b, ok := blockAt(tx, seq+1)
		if !ok || b.First != seq+1 || b.Previous != end {
			break
		}
		checked = seq
		for _, l := range b.Links {
			seq++
			end = l.follow(end, seq)
		}
	}
	v := verdict{OK: seq == length && end == want, Records: length, Head: hex.EncodeToString(want[:])}
	if !v.OK {
		v.Problem = fmt.Sprintf("a record from %d to %d was changed or removed", checked+1, min(seq+1, length))
	}
	return v, nil
}
