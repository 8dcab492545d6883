package lock

import (
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/node/internal/team/task"
	"folkmoot/tiers"
)

var listOp = op.Read(op.Spec{
	Name: "lock.list",
	Help: "List the locks that are held, oldest first.",
	Tier: tiers.Observer, Resource: "lock",
}, list)

type listInput struct {
	Holder  op.Name `json:"holder,omitempty" help:"only this identity's"`
	Path    string  `json:"path,omitempty" help:"only those that overlap this name or glob"`
	Session string  `json:"session,omitempty" help:"only those of this session's creator and members"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Lock], error) {
	var holders []string
	if in.Session != "" {
		s, err := session.Enter(tx, in.Session)
		if err != nil {
			return op.List[Lock]{}, err
		}
		holders = append([]string{s.CreatedBy}, s.Members...)
	}
	candidates, err := in.candidates(tx)
	if err != nil {
		return op.List[Lock]{}, err
	}
	return op.CollectAs(tx, in.Page, candidates, func(r record) (Lock, bool) {
		r.ExpiresAt = tx.Wall(r.Lease.Until)
		if r.Task != "" && !task.MayRead(tx, r.Task) {
			r.Task = ""
		}
		if tx.Caller.Tier >= tiers.Steward {
			r.Seen = r.matter().Seen.Token()
		}
		wanted := (in.Holder == "" || r.Holder == string(in.Holder)) && (holders == nil || slices.Contains(holders, r.Holder))
		return r.Lock, wanted && !r.Lost
	}), nil
}

// candidates yields locks from the narrowest index.
func (in listInput) candidates(tx *op.Tx) (iter.Seq2[string, record], error) {
	switch err := ids.CheckCursor(in.After); {
	case err != nil:
		return nil, err
	case in.Path == "" && in.Holder == "":
		return held.Find(tx, "", in.After), nil
	case in.Path == "":
		return table.LeasedTo(tx, locks, string(in.Holder), in.After), nil
	}
	areas, err := parseAreas([]string{in.Path})
	if err != nil {
		return nil, err
	}
	var numbers []uint64
	c := &comparer{tx: tx}
	for o := range c.overlaps(lockPaths, areas, exclusive, anyRecord) {
		n, _ := ids.Parse(o.id)
		numbers = append(numbers, n)
	}
	if c.err != nil {
		return nil, c.err
	}
	slices.Sort(numbers)
	after, _ := ids.Parse(in.After)
	return locks.Follow(tx, func(yield func(cursor, id string) bool) {
		for _, n := range slices.Compact(numbers) {
			if id := ids.Format(n); n > after && !yield(id, id) {
				return
			}
		}
	}), nil
}
