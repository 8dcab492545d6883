package engine

import (
	"fmt"
	"sync"
	"testing"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
)

var radios op.PerMember[radio]

// radio is a broker that notes what it is told.
type radio struct {
	mu    sync.Mutex
	heard []string
}

func (r *radio) Rebuild(*op.Tx)                        {}
func (r *radio) Carries(topic string) bool             { return topic == "news" }
func (r *radio) Applied(tx *op.Tx, effects op.Effects) { r.Relayed(tx, effects.Events) }
func (r *radio) CutOff()                               { r.note("closed") }

func (r *radio) Relayed(_ *op.Tx, events []op.Event) {
	for _, event := range events {
		if r.Carries(event.Topic) {
			r.note(string(event.Data))
		}
	}
}

func (r *radio) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard = append(r.heard, text)
}

func (m *testMember) wantHeard(want string) {
	m.t.Helper()
	m.want("time", "2030-01-01") // a read, so that it has caught up
	r := radios.Of(m.member)
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := fmt.Sprint(r.heard); got != want {
		m.t.Fatalf("%s heard %s, want %s", m.cfg.Name, got, want)
	}
}

// stage has the leader stage a broadcast on one member, whose release is then lost.
func (m *testMember) stage(on *testMember, text string, released bool) (message []byte) {
	m.t.Helper()
	r := m.leader.Load().relay
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	b := broadcast{position: position{r.latest.After, r.latest.Number + 1}, Events: []op.Event{{Topic: "news", Data: []byte(text)}}}
	message = codec.Encode(b)
	if err := m.raft.Relay(m.t.Context(), on.raft.ID(), m.store.Stamp().Index, message); err != nil {
		m.t.Fatal(err)
	}
	if released {
		r.latest = b.position
	}
	return message
}

func TestAStagedBroadcastIsDeliveredDroppedOrGivenUp(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	leader, follower, other := members[0], members[1], members[2]
	leader.want("announce a", "ok")

	leader.stage(follower, "b", true)
	follower.wantHeard("[a]")
	leader.stage(follower, "c", true)
	leader.want("announce d", "ok")
	follower.wantHeard("[a b c d]")

	failed := leader.stage(follower, "failed", false)
	leader.want("announce e", "ok")
	follower.wantHeard("[a b c d e]")
	if follower.receiver.receive(failed) == nil {
		t.Error("a broadcast was staged after the entry that follows it")
	}

	leader.stage(follower, "in doubt", true)
	leader.crash()
	other.want("announce f", "ok")
	follower.wantHeard("[a b c d e closed f]")
	other.wantHeard("[a d e f]")
}
