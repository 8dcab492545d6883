package pubsub

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
	"folkmoot/replicate/pulse"
	"folkmoot/tiers"
)

const (
	sweptPerCall = 2000
	// sweepWithin bounds one try, for which a connection that is closing waits.
	sweepWithin = time.Second
	sweepRetry  = 250 * time.Millisecond

	// A member that has been silent for lostAfter loses its subscribers. Until then, their messages need the log.
	lostAfter     = 5 * time.Second
	lookLostEvery = time.Second
)

// lostTopic tells a member, if it comes back, that it must close its subscribers. The event's data is its life.
const lostTopic = "subscribers lost"

// lostMembers returns the ids of those that this member has not heard from for lostAfter.
func lostMembers(m *op.Member) (ids []string) {
	for _, other := range cluster.Raft(m).Members() {
		if other.Silent >= lostAfter {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// sweepRow takes a member's present life, and then subscribers of it who have left.
// It drops their subscriptions, and those of its earlier lives, of former members and of lost ones.
// It answers whether there is more to do.
var sweepRow = &op.Row{Spec: op.Spec{Name: "pubsub.sweep", Tier: tiers.Steward, Internal: true}, Writes: true, Run: sweep}

func sweep(tx *op.Tx) (reply.Reply, error) {
	life, members, lost := string(tx.Call.Args[0]), rosterOf(tx), lostMembers(tx.Member())
	var gone []string
	for _, id := range tx.Call.Args[1:] {
		gone = append(gone, string(id))
	}
	for other := nextLife(tx, ""); other != ""; other = nextLife(tx, table.Prefix(other).To) {
		if _, member := members[memberOf(other)]; !member || other != life && memberOf(other) == memberOf(life) {
			gone = append(gone, other)
		} else if slices.Contains(lost, memberOf(other)) {
			gone = append(gone, other)
			tx.Emit(lostTopic, []byte(other))
		}
	}
	swept := 0
	for _, prefix := range gone {
		for s := range subscriptionsOf(tx, table.Prefix(prefix)) {
			if swept++; swept > sweptPerCall {
				return reply.Flag(true), nil
			}
			s.remove(tx)
		}
	}
	return reply.Flag(false), nil
}

// nextLife returns the first life, from there on, that has subscriptions.
func nextLife(tx *op.Tx, from string) string {
	for s := range subscriptionsOf(tx, table.Span{From: from}) {
		return lifeOf(s.subscriber)
	}
	return ""
}

// sweeper sees to it that the store forgets the subscribers who have left this member.
type sweeper struct {
	path    op.Path
	life    string
	running context.Context
	due     chan struct{}

	mu   sync.Mutex
	left [][]byte // and could not be swept at the time
}

// Start offers the member's broker to its doors. Call stop once they have closed.
func Start(path op.Path) (stop func()) {
	m := path.Member()
	running, cancel := context.WithCancel(context.Background())
	s := &sweeper{path: path, running: running, due: make(chan struct{}, 1)}
	s.life = cluster.Raft(m).ID() + "/" + rand.Text()[:numberBytes]
	b := Broker.Of(m)
	b.sweeper = s
	*redisproto.Brokers.Of(m) = b

	var background sync.WaitGroup
	s.later() // for the member's earlier lives
	background.Go(s.run)
	return func() {
		cancel()
		background.Wait()
	}
}

func (s *sweeper) forget(id []byte) {
	if !s.try(id) {
		s.later(id)
	}
}

func (s *sweeper) later(ids ...[]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = append(s.left, ids...)
	select {
	case s.due <- struct{}{}:
	default:
	}
}

// try reports whether nothing is left to sweep.
func (s *sweeper) try(ids ...[]byte) bool {
	ctx, cancel := context.WithTimeout(s.running, sweepWithin)
	defer cancel()
	call := op.Call{Row: sweepRow, Args: append([][]byte{[]byte(s.life)}, ids...), Format: reply.RESP2}
	for {
		more, err := op.DoOne(ctx, s.path, op.Server, call)
		if err != nil || string(more) == ":0\r\n" {
			return err == nil
		}
	}
}

func (s *sweeper) run() {
	for m := s.path.Member(); ; {
		select {
		case <-s.due:
		case <-time.After(pulse.Next(lookLostEvery)):
			if leader, _ := cluster.Raft(m).Leader(); !leader.Local || lostMembers(m) == nil {
				continue
			}
		case <-s.running.Done():
			return
		}
		s.mu.Lock()
		ids := s.left
		s.left = nil
		s.mu.Unlock()
		if !s.try(ids...) {
			s.later(ids...)
			if !retry.Sleep(s.running, sweepRetry) {
				return
			}
		}
	}
}
