package audit

import (
	"encoding/hex"
	"fmt"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var verifyOp = op.Read(op.Spec{
	Name: "audit.verify",
	Help: "Check the audit trail's hash chain from the first record that it keeps to its last.",
	Tier: tiers.Steward, OpenTo: op.Auditors, Resource: "audit", Here: true,
}, verify)

type verifyInput struct {
	Records uint64 `json:"records,omitempty" help:"show the head as it was after this many records, to compare with one that you kept"`
}

type verdict struct {
	OK      bool   `json:"ok"`
	Records uint64 `json:"records"`
	Head    string `json:"head"`
	Pruned  uint64 `json:"pruned,omitempty" help:"how many of those records are now only in exports"`
	Problem string `json:"problem,omitempty"`
}

func verify(tx *op.Tx, in verifyInput) (verdict, error) {
	length, want := head(tx)
	pruned, end := base(tx)
	seq, checked, earlier := pruned, pruned, end // the links followed, and those of them that a stored digest has confirmed
	switch {
	case in.Records > length:
		return verdict{Records: length, Problem: fmt.Sprintf("the trail has only %d records", length)}, nil
	case in.Records != 0 && in.Records < pruned:
		return verdict{}, op.NotFound("the first %d records were pruned; ask their export, with `folkmoot audit verify FILE --records %d`", pruned, in.Records)
	}
	for {
		b, ok := blockAt(tx, seq+1)
		if !ok || b.First != seq+1 || b.Previous != end {
			break
		}
		checked = seq
		for _, l := range b.Links {
			seq++
			if end = l.follow(end, seq); seq == in.Records {
				earlier = end
			}
		}
	}
	v := verdict{OK: seq == length && end == want, Records: length, Head: hex.EncodeToString(want[:]), Pruned: pruned}
	if in.Records != 0 {
		v.Records, v.Head = in.Records, hex.EncodeToString(earlier[:])
	}
	if !v.OK {
		v.Problem = fmt.Sprintf("a record from %d to %d was changed or removed", checked+1, min(seq+1, length))
	}
	return v, nil
}
