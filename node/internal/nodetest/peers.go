package nodetest

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"folkmoot/node"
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

func (p *peers) drain() {
	var running []*node.Node
	for _, m := range p.all() {
		if !m.stopped.Load() {
			running = append(running, m.Node)
		}
	}
	Drain(running...)
}

// Drain lets members that are about to stop commit their audit records while they still have a majority.
// Otherwise the last to stop would try for several seconds. It only saves time, so it may give up.
func Drain(members ...*node.Node) {
	deadline := time.Now().Add(time.Second)
	for _, n := range members {
		engineOf(n).EndCounts()
	}
	for _, n := range members {
		for len(members) > 1 && time.Now().Before(deadline) {
			if bytes, _ := engineOf(n).AuditBacklog(); bytes == 0 {
				break
			}
			time.Sleep(pollEvery)
		}
	}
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
		calls += engineOf(m.Node).Waiting()
	}
	return calls
}

// engineOf reads a private field, since no program but a test has a use for it.
func engineOf(n *node.Node) *engine.Engine {
	return (*engine.Engine)(reflect.ValueOf(n).Elem().FieldByName("engine").UnsafePointer())
}
