package cli

import (
	"context"
	"encoding/json"
	"time"
)

// lockRequest is the input of lock.acquire.
type lockRequest struct {
	Paths       []string `json:"paths"`
	Shared      bool     `json:"shared"`
	Reason      string   `json:"reason"`
	Subjects    []string `json:"subjects"`
	TTLSeconds  float64  `json:"ttl"`
	WaitSeconds float64  `json:"wait"`

	ttl, wait time.Duration
}

func acquireLease(node *target, r lockRequest) (*lease, error) {
	l := &lease{kind: "lock", node: node, ttl: r.ttl, since: time.Now()}
	r.TTLSeconds, r.WaitSeconds = r.ttl.Seconds(), r.wait.Seconds()
	var result json.RawMessage
	if err := node.Call(context.Background(), "lock.acquire", r, &result); err != nil {
		return nil, err
	}
	return l, l.begin(result)
}
