// Package keeper renews the tasks and locks that one agent has taken, for as long as that agent is alive.
// A model cannot do so itself while it thinks, or while it waits for a long command.
package keeper

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/op"
)

// MaxLeases is the most that one keeper renews. It is the limit of Leases too.
const MaxLeases = 20_000

// MaxSilence is how long an agent counts as alive when nothing shows whether it is. Its silence may be a long
// test suite, and to take work from a live agent is the worse mistake.
const MaxSilence = time.Hour

const (
	// tick is the longest that a keeper goes without a look at its clock, and the pause before it tries again.
	tick         = 250 * time.Millisecond
	answerWithin = 10 * time.Second
	// forgetAfter is how overdue a renewal gets before the keeper stops waiting for its agent to return.
	forgetAfter = time.Hour
)

// Lease names a claim on a task, or a lock.
type Lease struct {
	ID    string `json:"id" help:"the task's or the lock's id"`
	Fence uint64 `json:"fence" help:"the fence that came with it"`
}

// Leases is the input of lease.release, and all that lease.renew needs.
type Leases struct {
	Leases []Lease `json:"leases" items:"20000" help:"your tasks and locks"`
}

// Renewed is the result of lease.renew.
type Renewed struct {
	Lost    []Lease `json:"lost" help:"those that you no longer hold"`
	RenewIn float64 `json:"renew_in" help:"the seconds until the first of the others has used a third of its length"`
}

// Clock is a monotonic clock.
type Clock interface{ Elapsed() time.Duration }

// steppedClock is a Clock that moves in steps, as a test's does. Stepped is closed at the next.
type steppedClock interface{ Stepped() <-chan struct{} }

// Keeper keeps one agent's leases. While it has none, it makes no call and has no goroutine.
// Set the exported fields before the first use.
type Keeper struct {
	// Call runs an operation as the agent. A refusal is an *op.Error.
	Call  func(ctx context.Context, operation string, in, out any) error
	Clock Clock
	// Alive reports whether the agent is still there. While it is not, its leases run out.
	Alive func() bool

	mu      sync.Mutex
	held    map[Lease]bool
	due     time.Duration // by Clock
	running bool
}

// Note takes the result of an operation that the agent has been given. The keeper renews the lease
// in it, if there is one, until ctx ends. Leave out a result that the agent did not get: it would never end that lease.
func (k *Keeper) Note(ctx context.Context, operation string, result []byte) {
	var taken struct {
		Lease
		Task json.RawMessage
	}
	switch operation {
	case "task.claim":
		_ = json.Unmarshal(result, &taken)           // the server wrote it
		_ = json.Unmarshal(taken.Task, &taken.Lease) // null if there was no task
	case "lock.acquire":
		_ = json.Unmarshal(result, &taken.Lease)
	case "task.renew", "lock.renew": // the lease may be shorter than it was
	default:
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held == nil {
		k.held = map[Lease]bool{}
	}
	if taken.ID != "" && len(k.held) < MaxLeases {
		k.held[taken.Lease] = true
	} else if operation == "task.claim" {
		return
	}
	// Only the server knows how long a lease is, so the first renewal comes early and asks.
	if soon := k.Clock.Elapsed() + tick; soon < k.due || !k.running {
		k.due = soon
	}
	if !k.running && len(k.held) > 0 {
		k.running = true
		go k.run(ctx)
	}
}

// Release gives back all that the agent still holds, at no cost to the tasks' attempts. If it fails, the leases run out.
func (k *Keeper) Release(ctx context.Context) error {
	k.mu.Lock()
	leases := slices.Collect(maps.Keys(k.held))
	clear(k.held)
	k.mu.Unlock()
	if len(leases) == 0 {
		return nil
	}
	return k.Call(ctx, "lease.release", Leases{leases}, nil)
}

// Extend is for a keeper that has to stop while its agent lives. It makes the leases last for MaxSilence, so that the agent can finish.
func (k *Keeper) Extend(ctx context.Context) error {
	k.mu.Lock()
	leases := slices.Collect(maps.Keys(k.held))
	k.mu.Unlock()
	if len(leases) == 0 || !k.Alive() {
		return nil
	}
	return k.Call(ctx, "lease.renew", map[string]any{"leases": leases, "at_least": MaxSilence.Seconds()}, nil)
}

func (k *Keeper) run(ctx context.Context) {
	for ctx.Err() == nil {
		var stepped <-chan struct{}
		if clock, ok := k.Clock.(steppedClock); ok {
			stepped = clock.Stepped()
		}
		pause, more := k.renewIfDue(ctx)
		if !more {
			return
		}
		select {
		case <-time.After(pause):
		case <-stepped:
		case <-ctx.Done():
		}
	}
}

// renewIfDue returns how long to wait before the next look, and whether there is any lease left to look at.
func (k *Keeper) renewIfDue(ctx context.Context) (pause time.Duration, more bool) {
	alive, now := k.Alive(), k.Clock.Elapsed()
	k.mu.Lock()
	defer k.mu.Unlock()
	if now >= k.due && alive && len(k.held) > 0 {
		k.renew(ctx, now)
	} else if now > k.due+forgetAfter {
		clear(k.held)
	}
	if k.running = len(k.held) > 0; k.due <= now {
		return tick, k.running
	}
	return min(tick, k.due-now), k.running
}

// renew is called with the lock held, and lets go of it during the call. Note may bring due forward meanwhile.
func (k *Keeper) renew(ctx context.Context, now time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	leases := slices.Collect(maps.Keys(k.held))
	k.due = op.Forever
	k.mu.Unlock()
	var renewed Renewed
	err := k.Call(ctx, "lease.renew", Leases{leases}, &renewed)
	k.mu.Lock()

	if err != nil && !op.AsError(err).Kind.Undecided() { // as when the token has been revoked
		renewed.Lost = leases
	}
	for _, lease := range renewed.Lost {
		delete(k.held, lease)
	}
	k.due = min(k.due, now+time.Duration(renewed.RenewIn*float64(time.Second)))
}
