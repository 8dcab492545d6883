package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"folkmoot/node/internal/retry"
	"folkmoot/tiers/pathglob"
)

const (
	// maxComparisons bounds the search for what is not locked. What it does not reach stays read-only.
	maxComparisons = 50_000
	watchEvery     = time.Second
)

// grant is a file, or a folder with all below it, that a command may change.
type grant struct {
	place
	dir   bool
	areas []pathglob.Area
}

func newGrant(p place, dir bool) (grant, error) {
	g := grant{place: p, dir: dir}
	for _, name := range p.names() {
		area := pathglob.File(name)
		if dir {
			var err error
			if area, err = pathglob.ParseArea(literal(name) + "/**"); err != nil {
				return grant{}, err
			}
		}
		g.areas = append(g.areas, area)
	}
	return g, nil
}

func (g grant) meets(locked pathglob.Area) bool { return slices.ContainsFunc(g.areas, locked.Overlaps) }

func (l lock) areas() []pathglob.Area {
	areas := make([]pathglob.Area, len(l.Paths))
	for i, path := range l.Paths {
		areas[i], _ = pathglob.ParseArea(path) // the server has parsed it
	}
	return areas
}

// permit is what one command may change, given the locks that others held when it began.
type permit struct {
	me     identity
	others []lock
	grants []grant
}

func (w *Workspace) permitFor(ctx context.Context, turn Turn) (permit, error) {
	me, err := turn.whoami(ctx)
	if err != nil || !me.mayWrite() {
		return permit{}, err
	}
	held, err := turn.locks(ctx, "")
	if err != nil {
		return permit{}, err
	}
	p := permit{me: me}
	var locked []pathglob.Area
	for _, other := range held {
		if me.yieldsTo(other) {
			p.others, locked = append(p.others, other), append(locked, other.areas()...)
		}
	}
	p.grants = unlocked(w.folders, locked)
	return p, nil
}

// unlocked finds the largest parts of the folders that no lock touches, shallowest first.
// Landlock's rights reach all that is below, so a folder on the way to a locked path gets none.
func unlocked(folders []*folder, locked []pathglob.Area) (grants []grant) {
	type step struct {
		place
		dir    bool
		locked []pathglob.Area
	}
	var queue []step
	for _, f := range folders {
		queue = append(queue, step{place{f, "."}, true, locked})
	}
	for budget := maxComparisons; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		g, err := newGrant(s.place, s.dir)
		if err != nil { // too long for a lock to name
			continue
		}
		near := slices.DeleteFunc(slices.Clone(s.locked), func(a pathglob.Area) bool { return !g.meets(a) })
		if len(near) == 0 {
			grants = append(grants, g)
			continue
		}
		if !s.dir || budget < len(near) {
			continue
		}
		entries, _ := s.entries(budget / len(near)) // a folder that cannot be read stays read-only
		budget -= len(entries) * len(near)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				queue = append(queue, step{s.child(entry.Name()), entry.IsDir(), near})
			}
		}
	}
	return grants
}

// watch returns why the command must stop: another has locked what it may
// change, or there is no telling. A sandbox cannot be narrowed once it runs.
func (p permit) watch(ctx context.Context, turn Turn) error {
	seen := map[string]bool{}
	for _, other := range p.others {
		seen[other.ID] = true
	}
	for checked := time.Now(); retry.Sleep(ctx, watchEvery); {
		held, err := turn.locks(ctx, "")
		if err != nil {
			if time.Since(checked) < callTimeout { // long enough for a failover
				continue
			}
			return fmt.Errorf("the locks could not be checked: %w", err)
		}
		checked = time.Now()
		for _, other := range held {
			if !seen[other.ID] && p.me.yieldsTo(other) && p.touches(other) {
				return fmt.Errorf("what it could change has been locked: %v; run it again, with read_only if it need change nothing", other)
			}
			seen[other.ID] = true
		}
	}
	return nil
}

func (p permit) touches(other lock) bool {
	areas := other.areas()
	return slices.ContainsFunc(p.grants, func(g grant) bool { return slices.ContainsFunc(areas, g.meets) })
}

// obstacles names the first few of others' locks.
func (p permit) obstacles() string {
	const shown = 5
	text := p.others[0].String()
	for _, other := range p.others[1:min(len(p.others), shown)] {
		text += "; " + other.String()
	}
	if len(p.others) > shown {
		text += "; lock.list shows the rest"
	}
	return text
}
