package audit

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"folkmoot/node/internal/op"
)

const (
	allowanceUnitBytes = 1 << 10 // a larger record counts as several
	allowanceBurst     = 1000
	allowanceEvery     = 10 * time.Second
)

// Allowance bounds the records that callers with no token can cause without
// storing anything, so that they cannot fill the disk. Failed sign-ins, other
// refusals and the rest each have their own, so a flood of one hides no other.
type Allowance struct {
	signIns, refusals, others *rate.Limiter
	folded                    atomic.Uint64
}

// NewAllowance makes a full allowance.
func NewAllowance() *Allowance {
	full := func() *rate.Limiter { return rate.NewLimiter(rate.Every(allowanceEvery), allowanceBurst) }
	return &Allowance{signIns: full(), refusals: full(), others: full()}
}

// Admit reports whether to keep the record. If not, it is counted.
func (a *Allowance) Admit(r Record) bool {
	limiter := a.others
	if r.Op == OpSignIn {
		limiter = a.signIns
	} else if IsRefusal(r.Outcome) {
		limiter = a.refusals
	}
	if limiter.AllowN(time.UnixMilli(r.AtMillis), 1+r.Size()/allowanceUnitBytes) {
		return true
	}
	a.folded.Add(1)
	return false
}

// TakeFolded returns how many records were not kept since it was last called.
func (a *Allowance) TakeFolded() uint64 { return a.folded.Swap(0) }

// IsRefusal reports whether an outcome is one that is recorded at every level of audit.
func IsRefusal(outcome string) bool {
	return outcome == string(op.KindDenied) || outcome == string(op.KindUnauthenticated)
}
