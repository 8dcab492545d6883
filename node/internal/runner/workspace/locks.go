package workspace

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"folkmoot/node/internal/op"
)

const (
	// writeReason marks the lock that lasts for one write, which others wait out.
	writeReason = "a file tool is writing it"
	maxLocks    = 10_000
	callTimeout = 10 * time.Second
)

type lock struct {
	ID     string   `json:"id"`
	Holder string   `json:"holder"`
	Paths  []string `json:"paths"`
	Reason string   `json:"reason"`
}

func (l lock) String() string {
	about := l.ID
	if l.Reason != "" {
		about += fmt.Sprintf(", %.200q", l.Reason)
	}
	return fmt.Sprintf("%s holds %.200s (%s)", l.Holder, strings.Join(l.Paths, " "), about)
}

// names are the ways in which a lock may name a place: from its workspace,
// from the workspace's own name, and in full.
func (p place) names() (names []string) {
	for _, start := range []string{"", filepath.Base(p.path), p.path} {
		names = append(names, path.Join(filepath.ToSlash(start), filepath.ToSlash(p.rel)))
	}
	return names
}

// lockNames are the names as globs.
func (p place) lockNames() (globs []string) {
	for _, name := range p.names() {
		globs = append(globs, literal(name))
	}
	return globs
}

// literal is the glob for one path. What no glob can spell stands as any one character.
func literal(name string) string {
	var glob strings.Builder
	for _, r := range name {
		switch {
		case strings.ContainsRune("*?[{}", r):
			glob.WriteString("[" + string(r) + "]")
		case r == '\\' || r == unicode.ReplacementChar || unicode.IsControl(r):
			glob.WriteByte('?')
		default:
			glob.WriteRune(r)
		}
	}
	return glob.String()
}

type identity struct {
	Name string `json:"name"`
	Tier string `json:"tier"`
}

// mayWrite is false for one who cannot take a lock.
func (i identity) mayWrite() bool { return i.Tier != "observer" }

func (t Turn) whoami(ctx context.Context) (me identity, err error) {
	err = t.Call(ctx, "whoami", map[string]any{}, &me)
	return me, err
}

// locks lists those that overlap a glob, or all if it is empty.
func (t Turn) locks(ctx context.Context, glob string) ([]lock, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var all []lock
	for after := ""; len(all) <= maxLocks; {
		var page op.List[lock]
		if err := t.Call(ctx, "lock.list", map[string]any{"path": glob, "after": after, "limit": 1000}, &page); err != nil {
			return nil, err
		}
		if all, after = append(all, page.Items...), page.Next; after == "" {
			return all, nil
		}
	}
	return nil, fmt.Errorf("over %d locks are held, which is more than a tool looks through", maxLocks)
}

// lock keeps others from a file until release is called.
func (t Turn) lock(ctx context.Context, p place) (release func(), err error) {
	names := p.lockNames()
	release, refusal := t.acquire(ctx, names, false)
	if refusal == nil {
		return release, nil
	}

	// An agent's own locks exclude it too, so ask again for only what they do not cover.
	me, err := t.whoami(ctx)
	if err != nil || !me.mayWrite() {
		return nil, refusal
	}
	var uncovered []string
	for _, name := range names {
		held, err := t.locks(ctx, name)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(held, me.yieldsTo); i >= 0 {
			return nil, fmt.Errorf("it is locked: %v; wait for it with lock.acquire, or ask %s to release it", held[i], held[i].Holder)
		}
		if !slices.ContainsFunc(held, func(l lock) bool { return l.Holder == me.Name }) {
			uncovered = append(uncovered, name)
		}
	}
	if len(uncovered) == 0 {
		return func() {}, nil
	}
	return t.acquire(ctx, uncovered, true)
}

// yieldsTo reports whether a lock is another's, and for more than one write.
func (i identity) yieldsTo(l lock) bool { return l.Holder != i.Name && l.Reason != writeReason }

func (t Turn) acquire(ctx context.Context, names []string, wait bool) (release func(), err error) {
	in := map[string]any{"paths": names, "ttl": "30s", "reason": writeReason}
	if wait {
		in["wait"] = "5s"
	}
	var l lock
	if err := t.Call(ctx, "lock.acquire", in, &l); err != nil {
		return nil, err
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		_ = t.Call(ctx, "lock.release", map[string]any{"id": l.ID}, &struct{}{}) // or else it lapses
	}, nil
}
