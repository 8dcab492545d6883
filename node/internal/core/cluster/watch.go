package cluster

import (
	"context"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// applied is what a member follows of the records on removals and reissues. It is immutable.
type applied struct {
	authority []byte          // as NextAuthority sealed it, or nil
	destroyed map[string]bool // by member id
	adopted   bool            // the member serves under that authority
}

type watcher struct {
	mu      sync.Mutex
	state   applied
	changed chan struct{}
}

var watchers = op.PerMember[watcher]{New: func() *watcher { return &watcher{changed: make(chan struct{})} }}

func (w *watcher) Rebuild(tx *op.Tx) {
	last, _ := reissues.Get(tx, lastReissue)
	state := applied{authority: last.Authority, destroyed: map[string]bool{}}
	for id, r := range removals.Scan(tx, table.All) {
		state.destroyed[id] = r.Destroyed
	}
	w.change(func(a *applied) { *a = state })
}

func (w *watcher) Applied(tx *op.Tx, effects op.Effects) {
	for _, e := range effects.Events {
		if e.Topic == keysTopic {
			w.Rebuild(tx)
			return
		}
	}
}

func (w *watcher) change(edit func(*applied)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit(&w.state)
	close(w.changed)
	w.changed = make(chan struct{})
}

// await returns the state once it passes a test, or false if ctx ends first.
func (w *watcher) await(ctx context.Context, passes func(applied) bool) (applied, bool) {
	for {
		w.mu.Lock()
		state, changed := w.state, w.changed
		w.mu.Unlock()
		if passes(state) {
			return state, true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return state, false
		}
	}
}
