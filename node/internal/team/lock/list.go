package lock

import (
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
	"folkmoot/tiers/pathglob"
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
	keys, err := in.keys(tx)
	if err != nil {
		return op.List[Lock]{}, err
	}
	locks := func(yield func(string, Lock) bool) {
		for cursor, r := range records.Follow(tx, keys) {
			if r.ExpiresAt = tx.Wall(r.Until); !yield(cursor, r.Lock) {
				return
			}
		}
	}
	return op.Collect(tx, in.Page, locks, func(l Lock) bool {
		return (in.Holder == "" || l.Holder == string(in.Holder)) && (holders == nil || slices.Contains(holders, l.Holder))
	}), nil
}

// keys yields cursors and the keys of locks, from the narrowest index.
func (in listInput) keys(tx *op.Tx) (iter.Seq2[string, string], error) {
	switch {
	case in.Path == "" && in.Holder == "":
		return held.Scan(tx, table.All.After(in.After)), nil
	case in.Path == "":
		return byHolder.Scan(tx, table.Prefix(string(in.Holder)+"/").After(in.After)), nil
	}
	g, err := pathglob.Parse(in.Path)
	if err != nil {
		return nil, op.Invalid("the path %v", err)
	}
	var keys []string
	err = overlaps(tx, []pathglob.Glob{g}, exclusive.excludes(), func(o overlap) bool {
		keys = append(keys, o.key)
		return true
	})
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return func(yield func(string, string) bool) {
		for _, key := range keys {
			if key > in.After && !yield(key, key) {
				return
			}
		}
	}, err
}
