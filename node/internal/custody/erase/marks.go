package erase

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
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
	// Shared is the steward's choice for what is also another's, if they made one.
	Shared string `json:"shared,omitempty"`
	// AnySpelling says that a subject was hashed in its canonical form. Format 1 hashed, and erased, one spelling.
	AnySpelling bool `json:"any_spelling,omitempty"`
}

type hasher struct{ mac hash.Hash }

func newHasher(tx *op.Tx) hasher { return hasher{hmac.New(sha256.New, signing.Secret(tx, "erasure"))} }

func (h hasher) sum(label string) string {
	h.mac.Reset()
	h.mac.Write([]byte(label))
	return hex.EncodeToString(h.mac.Sum(nil))
}

func (h hasher) marks(labels []op.Label, shared string) marks {
	m := marks{Shared: shared, AnySpelling: true}
	for _, label := range labels {
		m.Hashes = append(m.Hashes, h.sum(string(label.Canonical())))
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
	withShared  map[string]bool  // by hash: what is also another's went too
	anySpelling map[string]bool  // by hash
	prefixBytes []int
}

func newMatcher(tx *op.Tx) *matcher {
	return &matcher{hasher: newHasher(tx), erasedAt: map[string]int64{}, withShared: map[string]bool{}, anySpelling: map[string]bool{}}
}

func (m *matcher) add(erased marks, atMillis int64) {
	for _, sum := range erased.Hashes {
		m.erasedAt[sum] = max(m.erasedAt[sum], atMillis)
		m.withShared[sum] = m.withShared[sum] || erased.Shared == eraseShared
		m.anySpelling[sum] = m.anySpelling[sum] || erased.AnySpelling
	}
	for _, n := range erased.PrefixBytes {
		if !slices.Contains(m.prefixBytes, n) {
			m.prefixBytes = append(m.prefixBytes, n)
		}
	}
}

// spellings returns the forms in which a label may have been hashed. Format 1 hashed a subject as it was spelled.
func spellings(label op.Label) []op.Label {
	return slices.Compact([]op.Label{label.Canonical(), label})
}

// find returns the erased label that covers this one, if one was erased at or after a time.
func (m *matcher) find(label op.Label, sinceMillis int64) (op.Label, bool) {
	candidates := spellings(label)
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
		sum, respelled := m.sum(string(candidate)), label.IsSubject() && candidate != label
		if at, ok := m.erasedAt[sum]; ok && at >= sinceMillis && (!respelled || m.anySpelling[sum]) {
			return candidate, true
		}
	}
	return "", false
}

// grace allows for a read that was timed by a member whose clock is ahead of the leader's.
const grace = 5 * time.Second

// redaction takes out what was recorded of a label up to its erasure. It is nil if there are no marks.
func (m *matcher) redaction() audit.Redaction {
	if len(m.erasedAt) == 0 {
		return nil
	}
	return func(label op.Label, atMillis int64) audit.Fate {
		switch erased, found := m.find(label, atMillis-grace.Milliseconds()); {
		case !found:
			return audit.Stays
		case m.withShared[m.sum(string(erased))]:
			return audit.GoesWithShared
		}
		return audit.Goes
	}
}

func init() { audit.RedactWith(audit.Redactor{Pending: pendingRedaction, Late: lateRedaction}) }

func pendingRedaction(tx *op.Tx) audit.Redaction {
	m := newMatcher(tx)
	for key, j := range jobs.Scan(tx, table.All) {
		erased, _ := jobMarks.Get(tx, key)
		m.add(erased, j.AtMillis)
	}
	return m.redaction()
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
	return m.redaction()
}
