package recommendation

import (
	"crypto/rand"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// privateIDLength is more digits than a counter reaches.
const privateIDLength = 16

// NewID returns the next of the public ids. What is private gets a random id
// instead, so that no gap in the numbers tells outsiders of it.
func NewID(tx *op.Tx, public table.IDs, private bool) string {
	if private {
		return public.Prefix + strings.ToLower(rand.Text()[:privateIDLength])
	}
	return public.Next(tx)
}

// IsPublicID reports whether NewID made the id for something that is not private.
func IsPublicID(id string) bool {
	_, rest, _ := strings.Cut(id, "_")
	return len(rest) < privateIDLength
}

// Position is a key that sorts by time, and then by the number in the id: a shorter id comes first.
func Position(at time.Time, id string) string {
	return table.Sortable(uint64(at.UnixMilli())<<16|uint64(len(id))) + id
}
