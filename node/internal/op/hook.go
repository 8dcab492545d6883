package op

import (
	"iter"
	"time"
)

// Queue is what one feature has waiting for a decision.
type Queue struct {
	Kind string
	// Waiting yields what the caller may decide, in order of ID, starting after the one given.
	Waiting func(tx *Tx, after string) iter.Seq[QueueItem]
}

// QueueItem is one decision to be made.
type QueueItem struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	From      string    `json:"from"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Twins     any       `json:"twins,omitempty" help:"what it nearly repeats"`
	About
}
