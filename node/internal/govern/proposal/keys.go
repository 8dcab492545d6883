package proposal

import "folkmoot/node/internal/op"

// Keys is what proposals need of the Redis strings in database 0.
type Keys interface {
	// MayRead reports whether the key rules let the caller read the key.
	MayRead(tx *op.Tx, name string) bool
	// About returns whom the key rules say that the key is about.
	About(tx *op.Tx, name string) op.About
	// Read ignores the caller's rights. The version is zero for an absent key, and changes whenever the key does.
	Read(tx *op.Tx, name string) (value []byte, version uint64, err error)
	// SetApproved stores a value whose proposal has been approved.
	SetApproved(tx *op.Tx, name string, value []byte) error
}

var memberKeys op.PerMember[Keys]

// SetKeys lets a member take proposals on keys. Call it before the member serves.
func SetKeys(m *op.Member, keys Keys) { *memberKeys.Of(m) = keys }

func keysOf(tx *op.Tx) Keys { return *memberKeys.Of(tx.Member()) }
