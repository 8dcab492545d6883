package identity

import (
	"fmt"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// term is how long a token lasts. The zero value is for good.
type term struct {
	Ends     op.Instant    `json:"token_ends,omitempty"`
	Lifetime time.Duration `json:"token_lifetime,omitempty"` // as it was given
}

func termOf(tx *op.Tx, lifetime time.Duration) term {
	if lifetime == 0 {
		return term{}
	}
	return term{tx.Now().Add(lifetime), lifetime}
}

func (t term) over(tx *op.Tx) bool { return t.Ends != op.Never && t.Ends <= tx.Now() }

func (t term) outlasts(other term) bool {
	return other.Ends != op.Never && (t.Ends == op.Never || t.Ends > other.Ends)
}

// nextTerm is that of the token which replaces the account's. Only a human steward can prolong one.
func (a account) nextTerm(tx *op.Tx, in rotateInput) (term, error) {
	own, next := a.Name == tx.Caller.Name, termOf(tx, time.Duration(in.TTL))
	switch {
	case in.TTL != 0 && in.NoExpiry:
		return next, op.Invalid("give either ttl or no_expiry, not both")
	case in.TTL == 0 && !in.NoExpiry && own:
		return a.term, nil
	case in.TTL == 0 && !in.NoExpiry:
		return termOf(tx, a.Lifetime), nil
	case own && !a.governs() && next.outlasts(a.term):
		return next, op.Denied("the token of %s ends at %s, and its holder cannot prolong it; ask a human steward to rotate it", a.Name, a.ExpiresAt.Format(time.RFC3339))
	}
	return next, nil
}

// GovernedUntil returns when the last token of a human steward ends, or zero if one lasts for good.
func GovernedUntil(tx *op.Tx) time.Time { return governedUntil(tx, "", time.Time{}) }

// governedUntil is GovernedUntil as if the named steward's token ended at the time given.
func governedUntil(tx *op.Tx, name string, last time.Time) time.Time {
	for _, a := range accounts.Scan(tx, table.All) {
		switch {
		case !a.governs() || a.TokenHash == "" || a.Name == name:
		case a.Ends == op.Never:
			return time.Time{}
		case a.ExpiresAt.After(last):
			last = a.ExpiresAt
		}
	}
	return last
}

func stewardWarning(until time.Time) string {
	if until.IsZero() {
		return ""
	}
	return fmt.Sprintf("no human steward has a token after %s; before then, one must run `folkmoot identity rotate --ttl DURATION`", until.Format(time.RFC3339))
}
