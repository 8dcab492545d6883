package erase

import (
	"crypto/ed25519"
	"slices"

	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
)

// signers opens the file with the key that it claims, and returns the keys that led to that one, the oldest first.
func (f LedgerFile) signers() (l Ledger, keys []ed25519.PublicKey, err error) {
	if l, err = f.Open(f.Signer()); err == nil {
		keys, err = signing.Follow(l.Succession, f.Signer())
	}
	return l, keys, err
}

// Check is OpenIn for when only signing.Lineage is known. That catches a mistake early, but not a forgery.
func (f LedgerFile) Check(lineage string) error {
	_, keys, err := f.signers()
	if err == nil && signing.Fingerprint(keys[0]) != lineage {
		return signing.ErrOtherKey
	}
	return err
}

// Kinship says how the key of a ledger is related to the state's.
type Kinship struct {
	// Later is set if the state's key has handed over to it. A retired machine may then have the state's.
	Later bool
	// Former is set if only a key that the state has replaced vouches for it. A retired machine could have made it.
	Former *signing.Former
}

// OpenIn checks that the state's key, one before it, or a successor of either signed the file.
func (f LedgerFile) OpenIn(tx *op.Tx) (Ledger, Kinship, error) {
	l, keys, err := f.signers()
	if err != nil {
		return Ledger{}, Kinship{}, err
	}
	current, former := signing.PublicKey(tx), signing.FormerKeys(tx)
	for i, key := range slices.Backward(keys) {
		if current.Equal(key) {
			return l, Kinship{Later: i < len(keys)-1}, nil
		}
		if old := signing.Find(former, key); old != nil {
			return l, Kinship{Former: old}, nil
		}
	}
	return Ledger{}, Kinship{}, signing.ErrOtherKey
}
