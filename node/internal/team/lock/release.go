package lock

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/pathglob"
)

var releaseOp = op.Write(op.Spec{
	Name: "lock.release",
	Help: "Release a lock of yours or, as a steward, break another's.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "lock:id",
}, release)

type releaseInput struct {
	ID     string   `json:"id,omitempty" max:"128" help:"the lock"`
	Paths  []string `json:"paths,omitempty" items:"100" help:"in place of id: paths that you locked"`
	Reason string   `json:"reason,omitempty" max:"1024" help:"why you break another's lock, which its holder is told"`
	op.Guard
}

type released struct {
	ID     string   `json:"id"`
	Holder string   `json:"holder"`
	Paths  []string `json:"paths"`
	Broken bool     `json:"broken" help:"whether it was taken from another"`
	IDs    []string `json:"ids,omitempty" help:"with paths: each lock that had any of them"`
}

func release(tx *op.Tx, in releaseInput) (released, error) {
	switch {
	case (in.ID == "") == (len(in.Paths) == 0):
		return released{}, op.Invalid("lock.release needs id, the lock, or else paths, and not both")
	case in.ID == "" && in.IfSeen != "":
		return released{}, op.Invalid("if_seen is the version of one lock, so give its id in place of paths")
	case in.ID == "":
		return releasePaths(tx, in.Paths)
	}
	r, err := find(tx, in.ID)
	if err == nil {
		err = in.Admit(tx, r.matter())
	}
	if err != nil {
		return released{}, err
	}
	breaking := r.Holder != tx.Caller.Name
	switch {
	case breaking && tx.Caller.Tier < tiers.Steward:
		return released{}, op.Denied("%s is %s's, and only its holder releases a lock; "+
			"wait for it, or ask a steward to break it", r.ID, r.Holder)
	case breaking && strings.TrimSpace(in.Reason) == "":
		return released{}, op.Denied("%s is %s's; to break it, give a reason, which its holder is told", r.ID, r.Holder)
	case r.Lost && (breaking || !r.Finished): // tidying up after a finished task is no fault
		return released{}, r.stillHeld(tx)
	case breaking:
		r.Lost, r.Lease.Until = true, tx.Now()
		r.BrokenBy, r.Because = tx.Caller.Name, in.Reason
		r.save(tx)
		tx.Touch("identity", r.Holder)
	default:
		locks.Delete(tx, r.ID)
	}
	return released{ID: r.ID, Holder: r.Holder, Paths: r.Paths, Broken: breaking}, nil
}

// releasePaths takes paths out of the caller's locks, all or none. A lock keeps its other paths.
func releasePaths(tx *op.Tx, paths []string) (released, error) {
	areas, err := parseAreas(paths)
	if err != nil {
		return released{}, err
	}
	out, keys := released{Holder: tx.Caller.Name}, map[string]bool{}
	for _, a := range areas {
		holding, err := locksOn(tx, a)
		if err != nil {
			return released{}, err
		}
		out.IDs, out.Paths, keys[pathglob.Key(a.String())] = append(out.IDs, holding...), append(out.Paths, a.String()), true
	}
	slices.SortFunc(out.IDs, compareIDs)
	out.IDs = slices.Compact(out.IDs)
	out.ID = out.IDs[0]
	tx.About("lock", out.ID)
	for _, id := range out.IDs {
		r, _ := locks.Get(tx, id)
		kept := slices.DeleteFunc(slices.Clone(r.Paths), func(path string) bool { return keys[pathglob.Key(path)] })
		if tx.Touch("lock", id); len(kept) == 0 {
			locks.Delete(tx, id)
		} else {
			r.Paths = kept
			r.save(tx)
		}
	}
	return out, nil
}

// locksOn returns the caller's locks that have this very path. If none is held, it goes by the latest that was lost.
func locksOn(tx *op.Tx, a pathglob.Area) (holding []string, _ error) {
	key := ownKey(tx.Caller.Name, pathglob.Key(a.String()))
	for _, id := range own.Entries(tx, table.Only(key)) {
		if held.Has(tx, "", id) {
			if r, found := locks.Get(tx, id); found && !r.Lost {
				holding = append(holding, id)
			}
		}
	}
	if holding != nil {
		return holding, nil
	}
	for _, id := range own.EntriesBackward(tx, table.Only(key)) {
		if r, found := locks.Get(tx, id); found && r.Finished {
			return []string{id}, nil
		} else if found {
			return nil, r.stillHeld(tx)
		}
	}
	c := &comparer{tx: tx}
	for o := range c.locksOver([]pathglob.Area{a}, exclusive, func(holder string) bool { return holder == tx.Caller.Name }) {
		if _, found := locks.Get(tx, o.id); found {
			return nil, op.NotFound("you have no lock on %s itself, but %s has %s; release it as it was locked", a, o.id, o.held)
		}
	}
	return nil, op.NotFound("you have no lock on %s; lock.list shows those that are held", a)
}
