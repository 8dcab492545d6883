package op

import (
	"sync"
	"sync/atomic"
	"time"
)

// Member is what one running member knows apart from the replicated state.
type Member struct {
	Name    string
	Version string
	Started time.Time
	Catalog *Catalog
	Limits  Limits
	Peers   Peers
	// Hipaa follows the cluster's profile, for doors, which cannot read the policy.
	Hipaa atomic.Bool
	// SSO is nil unless the operator has named an issuer.
	SSO SSO
	// Decoded keeps the records that table.Table.Peek has decoded.
	Decoded Cache

	copies sync.Map // by *PerMember

	settings atomic.Pointer[settings] // of the state that was last read
}

// PerMember is a package's variable of which each member has its own copy, since several
// members may run in one process. Only code that can name the variable can reach a copy.
type PerMember[T any] struct {
	// New makes a member's copy at its first use. If New is nil, the copy starts as the zero value.
	New func() *T
}

// Of returns the member's copy. Goroutines share it, so it needs its own locking.
func (v *PerMember[T]) Of(m *Member) *T {
	value, ok := m.copies.Load(v)
	if !ok {
		fresh := new(T)
		if v.New != nil {
			fresh = v.New()
		}
		value, _ = m.copies.LoadOrStore(v, fresh)
	}
	return value.(*T)
}

// Observer is Of for Feature.Observers. *T must implement Observer.
func (v *PerMember[T]) Observer(m *Member) Observer { return any(v.Of(m)).(Observer) }
