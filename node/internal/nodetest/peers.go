package nodetest

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/engine"
)

// peers is the members that a test has started for one cluster.
type peers struct {
	mu      sync.Mutex
	members []*Member
	drained sync.Once
}

func (p *peers) add(m *Member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members = append(p.members, m)
}

func (p *peers) all() []*Member {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.members)
}

// drain lets the members commit their audit records while they still have a majority.
// Otherwise the last to stop would try for several seconds. It only saves time, so it may give up.
func (p *peers) drain() {
	members := p.all()
	if len(members) == 1 {
		return
	}
	deadline := time.Now().Add(time.Second)
	for _, m := range members {
		for m.hasAuditBacklog() && time.Now().Before(deadline) {
			time.Sleep(pollEvery)
		}
	}
}

func (m *Member) hasAuditBacklog() bool {
	bytes, _ := m.engine().AuditBacklog()
	return bytes > 0 && !m.stopped.Load()
}

// Blocks runs send, which must set off one call that waits, and returns once that call is waiting.
// No other call may start or stop waiting meanwhile.
func (m *Member) Blocks(send func()) {
	m.t.Helper()
	before := m.peers.waiting()
	send()
	Eventually(m.t, "the call waits", func() bool { return m.peers.waiting() > before })
}

func (p *peers) waiting() (calls int) {
	for _, m := range p.all() {
		calls += m.engine().Waiting()
	}
	return calls
}

// engine reads a private field, since no program but a test has a use for it.
func (m *Member) engine() *engine.Engine {
	return (*engine.Engine)(reflect.ValueOf(m.Node).Elem().FieldByName("engine").UnsafePointer())
}
