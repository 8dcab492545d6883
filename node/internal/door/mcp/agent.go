package mcp

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/keeper"
	"folkmoot/node/internal/op/menu"
)

const (
	// bridgeHeader has a random id of one run of `folkmoot mcp`. That renews its own leases, since it may move to another member.
	bridgeHeader   = "Folkmoot-Bridge"
	maxBridgeBytes = 64
)

// agent is what the door remembers of one model at work: its leases, how far it has read, and whether it is still there.
type agent struct {
	keeper    *keeper.Keeper // nil behind a bridge
	bookmarks menu.Bookmarks
	clock     keeper.Clock

	mu       sync.Mutex
	requests int // that are open, streams included
	lastSeen time.Duration
	hungUp   bool // the last sign of it was the end of a stream
}

// agentKey tells agents apart where the protocol has no sessions.
type agentKey struct {
	who    op.Principal
	bridge string
}

func keyOf(r *http.Request, who op.Principal) agentKey {
	bridge := r.Header.Get(bridgeHeader)
	return agentKey{who, bridge[:min(len(bridge), maxBridgeBytes)]}
}

func (d *Door) newAgent(key agentKey) *agent {
	a := &agent{clock: d.clock, lastSeen: d.clock.Elapsed()}
	if key.bridge == "" {
		a.keeper = &keeper.Keeper{Call: op.Client{Path: d.path, Who: key.who}.Call, Clock: d.clock, Alive: a.isAlive}
	}
	return a
}

// sessionlessAgent finds the agent that a request with no session comes from, or begins to remember it.
func (d *Door) sessionlessAgent(key agentKey) *agent {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a := d.sessionless[key]; a != nil {
		return a
	}
	var bridges []agentKey // of the same identity
	for other, a := range d.sessionless {
		if a.silence() > keeper.MaxSilence {
			delete(d.sessionless, other)
		} else if other.who.Name == key.who.Name && other.bridge != "" {
			bridges = append(bridges, other)
		}
	}
	if len(bridges) >= maxSessionsOfOne { // the one that is forgotten loses only its bookmarks
		bySilence := func(a, b agentKey) int { return cmp.Compare(d.sessionless[a].silence(), d.sessionless[b].silence()) }
		delete(d.sessionless, slices.MaxFunc(bridges, bySilence))
	}
	d.sessionless[key] = d.newAgent(key)
	return d.sessionless[key]
}

// attend counts a request as a sign of life, until it calls done.
func (a *agent) attend(isStream bool) (done func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests, a.hungUp = a.requests+1, false
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		// A host that dies ends its stream and its other requests together, in any order.
		a.requests, a.lastSeen, a.hungUp = a.requests-1, a.clock.Elapsed(), a.hungUp || isStream
	}
}

// silence returns how long the host has had no request open.
func (a *agent) silence() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.requests > 0 {
		return 0
	}
	return a.clock.Elapsed() - a.lastSeen
}

// isAlive is true while the host has a request open, and for keeper.MaxSilence
// after, unless its stream has ended since its last request began.
func (a *agent) isAlive() bool {
	a.mu.Lock()
	gone := a.requests == 0 && a.hungUp
	a.mu.Unlock()
	return !gone && a.silence() <= keeper.MaxSilence
}

// note takes a result that the model is about to be given. ctx is the door's.
func (a *agent) note(ctx context.Context, operation string, input, result []byte) {
	a.bookmarks.Note(operation, input, result)
	if a.keeper != nil {
		a.keeper.Note(ctx, operation, result)
	}
}

// leave gives back what the agent holds.
func (a *agent) leave(ctx context.Context) {
	if a.keeper != nil {
		_ = a.keeper.Release(ctx) // or else the leases run out
	}
}

// extendWithin bounds ExtendLeases, since the cluster may have no majority left.
const extendWithin = 2 * time.Second

// ExtendLeases gives the living agents time to finish without this member. Call it when the member
// is about to stop, and before their streams are closed, after which they count as gone.
func (d *Door) ExtendLeases() {
	d.mu.Lock()
	agents := slices.Collect(maps.Values(d.sessionless))
	for _, s := range d.sessions {
		agents = append(agents, s.agent)
	}
	d.mu.Unlock()
	ctx, cancel := context.WithTimeout(d.ctx, extendWithin)
	defer cancel()
	var extending sync.WaitGroup
	for _, a := range agents {
		if a.keeper != nil {
			extending.Go(func() { _ = a.keeper.Extend(ctx) }) // or else the leases run out
		}
	}
	extending.Wait()
}
