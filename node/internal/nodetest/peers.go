package nodetest

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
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

// drain lets the members commit their audit records while they still have a majority.
// Otherwise the last to stop would try for several seconds. It only saves time, so it may give up.
func (p *peers) drain() {
	if len(p.members) == 1 {
		return
	}
	deadline := time.Now().Add(time.Second)
	for _, m := range p.members {
		for m.hasAuditBacklog() && time.Now().Before(deadline) {
			time.Sleep(pollEvery)
		}
	}
}

// hasAuditBacklog is false for a member that is stopped, or that shows its metrics only over TLS.
func (m *Member) hasAuditBacklog() bool {
	if m.stopped.Load() || !strings.HasPrefix(m.URL(), "http:") {
		return false
	}
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(m.URL() + "/metrics")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	_, bytes, found := strings.Cut(string(page), "\nfolkmoot_audit_buffer_bytes ")
	return found && !strings.HasPrefix(bytes, "0\n")
}
