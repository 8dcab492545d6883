package bridge

import (
	"context"
	"net/http"
	"strings"
	"time"

	"folkmoot/node/internal/retry"
)

const (
	probeEvery  = 5 * time.Second
	probeWithin = 3 * time.Second
	// lastWords is how long a member that was left gets to answer what it had taken.
	lastWords = time.Second
)

// stay is the period for which the bridge uses one member. Its end cancels the requests that are still there.
type stay struct {
	member int
	ctx    context.Context
	end    context.CancelFunc
}

func newStay(member int) *stay {
	ctx, end := context.WithCancel(context.Background())
	return &stay{member, ctx, end}
}

func (b *Bridge) here() *stay {
	if b.stay.Load() == nil {
		b.stay.CompareAndSwap(nil, newStay(0))
	}
	return b.stay.Load()
}

// move does nothing if another request has already left from.
func (b *Bridge) move(from *stay, member int) {
	if member != from.member && b.stay.CompareAndSwap(from, newStay(member)) {
		time.AfterFunc(lastWords, from.end)
	}
}

// leaveIfUnready leaves a member that takes connections but is hung, or cut off from
// its cluster, for one that is ready. No timeout could tell that from a long wait.
func (b *Bridge) leaveIfUnready(ctx context.Context) {
	from, members := b.here(), len(b.Endpoints)
	if members == 1 || b.isReady(ctx, from.member) {
		return
	}
	for i := 1; i < members; i++ {
		if other := (from.member + i) % members; b.isReady(ctx, other) {
			if !b.isReady(ctx, from.member) { // or it was only an election
				b.move(from, other)
			}
			return
		}
	}
}

func (b *Bridge) watchMember(ctx context.Context) {
	for retry.Sleep(ctx, probeEvery) {
		b.leaveIfUnready(ctx)
	}
}

func (b *Bridge) isReady(ctx context.Context, member int) bool {
	ctx, cancel := context.WithTimeout(ctx, probeWithin)
	defer cancel()
	address, _, _ := strings.Cut(b.Endpoints[member], "?")
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/mcp")+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := b.transport().RoundTrip(probe)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode < http.StatusInternalServerError
}
