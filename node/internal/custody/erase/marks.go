package erase

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strconv"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// marks stand for labels without naming them. Only the cluster's key can tell whether a label is among them.
type marks struct {
	Hashes []string `json:"hashes"`
	// PrefixBytes are the lengths of those that are prefixes of Redis keys.
	PrefixBytes []int `json:"prefix_bytes,omitempty"`
}

type hasher struct{ mac hash.Hash }

func newHasher(tx *op.Tx) hasher { return hasher{hmac.New(sha256.New, signing.Secret(tx, "erasure"))} }

func (h hasher) sum(label string) string {
	h.mac.Reset()
	h.mac.Write([]byte(label))
	return hex.EncodeToString(h.mac.Sum(nil))
}

func (h hasher) marks(labels []op.Label) (m marks) {
	for _, label := range labels {
		m.Hashes = append(m.Hashes, h.sum(string(label)))
		if prefix, ok := label.Key(); ok {
			m.PrefixBytes = append(m.PrefixBytes, len(prefix))
		}
	}
	return m
}

// matcher finds labels by their marks.
type matcher struct {
	hasher
	erasedAt    map[string]int64 // by hash: the last time, in milliseconds
	prefixBytes []int
}

func newMatcher(tx *op.Tx) *matcher {
	return &matcher{hasher: newHasher(tx), erasedAt: map[string]int64{}}
}

func (m *matcher) add(erased marks, atMillis int64) {
	for _, sum := range erased.Hashes {
		m.erasedAt[sum] = max(m.erasedAt[sum], atMillis)
	}
	for _, n := range erased.PrefixBytes {
		if !slices.Contains(m.prefixBytes, n) {
			m.prefixBytes = append(m.prefixBytes, n)
		}
	}
}

// find returns the erased label that covers this one, if one was erased at or after a time.
func (m *matcher) find(label op.Label, sinceMillis int64) (op.Label, bool) {
	candidates := []op.Label{label}
	if name, ok := label.Key(); ok {
		candidates = nil
		for _, n := range m.prefixBytes {
			if n <= len(name) {
				candidates = append(candidates, label[:len(label)-len(name)+n])
			}
		}
	} else if root := label.Root(); root != label {
		candidates = append(candidates, root)
	}
	for _, candidate := range candidates {
		if at, ok := m.erasedAt[m.sum(string(candidate))]; ok && at >= sinceMillis {
			return candidate, true
		}
	}
	return "", false
}

// grace allows for a read that was timed by a member whose clock is ahead of the leader's.
const grace = 5 * time.Second

// redaction takes out what was recorded of a label up to its erasure. It is nil if there are no marks.
func (m *matcher) redaction(tx *op.Tx) audit.Redaction {
	if len(m.erasedAt) == 0 {
		return nil
	}
	return func(r audit.Record) (actor, about bool) {
		erased := func(label op.Label) bool {
			_, found := m.find(label, r.AtMillis-grace.Milliseconds())
			return found
		}
		// What only a human steward can do stays on record, or one could erase their own tracks.
		if row := tx.Member().Catalog.Row(r.Op); (row == nil || !row.Human) && erased(op.AuthorLabel(r.Actor)) {
			return true, true
		}
		// A resource is written as a label is. The trail escapes that of a binary key.
		if binary, err := strconv.Unquote(`"` + r.Resource + `"`); err == nil && binary != r.Resource && erased(op.Label(binary)) {
			return false, true
		}
		return false, erased(op.Label(r.Resource)) || slices.ContainsFunc(r.Labels, erased)
	}
}

func init() { audit.RedactWith(audit.Redactor{Pending: pendingRedaction, Late: lateRedaction}) }

func pendingRedaction(tx *op.Tx) audit.Redaction {
	m := newMatcher(tx)
	for key, j := range jobs.Scan(tx, table.All) {
		erased, _ := jobMarks.Get(tx, key)
		m.add(erased, j.AtMillis)
	}
	return m.redaction(tx)
}

func lateRedaction(tx *op.Tx, sinceMillis int64) audit.Redaction {
	recent := table.Span{From: timeKey(sinceMillis - grace.Milliseconds())}
	if ledger.Count(tx, recent) == 0 {
		return nil
	}
	m := newMatcher(tx)
	for _, e := range ledger.Scan(tx, recent) {
		m.add(e.marks, e.At.UnixMilli())
	}
	return m.redaction(tx)
}
