package format1

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/pattern"
)

// task takes a running task's lease from the timer that lapsed it, and stores the context apart.
func task(r record) {
	var old struct {
		State, Holder string
		Context       json.RawMessage
	}
	r.read(&old)
	var more fields
	if key := old.Holder + "/" + r.key; old.State == "running" {
		lease, _ := r.find("task.lease", key)
		more = fields{"lease_until": r.firesAt("task.lease", key), "lease_length": time.Duration(lease.Tag) * time.Millisecond}
	}
	r.adopt(r.key, more)
	if old.Context != nil {
		r.store(table.Ref{Table: "task.context", Key: r.key}, op.Never, old.Context)
	}
}

func lock(r record) {
	var old struct {
		ID, Holder string
		Fence      uint64
		Length     time.Duration
		Until      op.Instant
		BrokenBy   string `json:"broken_by"`
	}
	r.read(&old)
	lease := table.Lease{Holder: old.Holder, Fence: old.Fence, Length: old.Length, Until: old.Until}
	r.adopt(old.ID, fields{"lease": lease, "lost": old.BrokenBy != "", "classes": true})
}

// signal gives a new id to a signal that shares its own with another, as an import into another inbox could make it do.
func signal(r record) {
	_, rest, _ := strings.Cut(r.key, "/") // after the inbox
	digits, _, _ := strings.Cut(rest, "/")
	ids, n := table.IDs{Counter: "signal"}, r.number(digits, 10)
	for r.has(r.space, table.Sortable(n)) {
		n = ids.Counter.Next(r.tx)
	}
	r.adopt(ids.Format(n), fields{"id": ids.Format(n)})
}

// agent takes from three timers when its turn lapses, when its backend is next checked, and when a generation expires.
func agent(r record) {
	var old struct {
		SessionID string `json:"session_id"`
		Turn      *struct {
			Runner string
			Fence  uint64
			Length time.Duration
		}
	}
	r.read(&old)
	var more fields
	switch turn := old.Turn; {
	case turn == nil:
	case turn.Runner == "":
		more = fields{"turn": fields{"check_at": r.firesAt("agent.unclaimed", r.key)}}
	default:
		lease := table.Lease{Holder: turn.Runner, Fence: turn.Fence, Length: turn.Length, Until: r.firesAt("agent.lease", r.key)}
		more = fields{"turn": fields{"lease": lease}}
	}
	expires := op.Never
	if old.SessionID == "" {
		expires = r.firesAt("agent.generation", r.key)
	}
	r.adoptAs(table.Ref{Table: r.space, Key: r.key}, expires, more)
}

// chunk is for the parts of an agent, whose labels were stored only beside their values.
func chunk(r record) { r.adopt(r.key, fields{"labels": r.read(&struct{}{})}) }

// recommendation takes one that is about a person out of the tally of interests, which everyone reads.
func recommendation(r record) {
	var old struct {
		Private                    bool
		Subjects, Interests, Harms []string
	}
	if r.read(&old); !old.Private && len(old.Subjects) > 0 {
		interest.Use(r.tx, append(old.Interests, old.Harms...), -1)
	}
	same(r)
}

func outcome(r record) {
	var old struct {
		Pattern, Author string
		Number          uint64
	}
	r.read(&old)
	byAuthor := fmt.Sprintf("%s/%016x/%s", old.Author, math.MaxUint64-old.Number, old.Pattern)
	r.adopt(r.key, fields{"in_trust": r.has("pattern.outcome.author", byAuthor)})
}

// patternRecord drops a record that has outlived its pattern, since it is a part of the pattern now.
// Any other is counted again, since it did not keep tagged outcomes apart.
func patternRecord(r record) {
	if r.has("pattern", r.key) {
		pattern.CountAgain(r.tx, r.key)
	}
}

// orphansOf is for the timers that removed the parts of a deleted record, which one timer now does for every table.
// An erasure waits for the work that began before it, so the new timer has begun when the earliest of the old ones did.
func orphansOf(parent string) func(record) {
	return func(r record) {
		key, began := parent+"\x00"+r.key, cmp.Or(int64(r.Tag), r.Expires)
		if other, found := r.find("table.orphans", key); !found || began < other.Expires {
			r.tx.Writer().Put("table.orphans\x00"+key, nil, 0, began)
		}
	}
}
