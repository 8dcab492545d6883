package lock

import (
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
	"folkmoot/tiers/pathglob"
)

const maxFileBytes = 4096

var checkOp = op.Read(op.Spec{
	Name: "lock.check",
	Help: "Show which of some paths others have locked.",
	Tier: tiers.Observer, Resource: "lock",
}, check)

type checkInput struct {
	Paths []string `json:"paths,omitempty" items:"100" help:"files, folders or globs, as lock.acquire takes them"`
	Files []string `json:"files,omitempty" items:"100" help:"names of single files, in which no character is special"`
}

type checked struct {
	Items []lockedPath `json:"items" help:"empty if nobody else has locked any"`
}

// lockedPath has only the path, if the caller may not read the lock.
type lockedPath struct {
	Path   string `json:"path"`
	ID     string `json:"id,omitempty" help:"one of the locks on it"`
	Holder string `json:"holder,omitempty"`
	Held   string `json:"held,omitempty" help:"the lock's path that it meets"`
	Reason string `json:"reason,omitempty"`
}

func check(tx *op.Tx, in checkInput) (checked, error) {
	areas, err := parseRequested(tx, in.Paths)
	if err != nil {
		return checked{}, err
	}
	for _, name := range in.Files {
		if len(name) > maxFileBytes {
			return checked{}, op.TooLarge("the name of a file has at most %d bytes", maxFileBytes)
		}
		areas = append(areas, pathglob.File(name))
	}
	if len(areas) == 0 {
		return checked{}, op.Invalid("lock.check needs paths or files")
	}
	out := checked{Items: []lockedPath{}}
	for i := range areas {
		c := &comparer{tx: tx}
		for o := range c.locksOver(areas[i:i+1], exclusive, func(holder string) bool { return holder != tx.Caller.Name }) {
			item := lockedPath{Path: o.wanted}
			if r, readable := locks.Visit(tx, o.id); readable {
				item = lockedPath{o.wanted, r.ID, r.Holder, o.held, r.Reason}
			}
			out.Items = append(out.Items, item)
			break
		}
		if c.err != nil {
			return checked{}, c.err
		}
	}
	return out, nil
}
