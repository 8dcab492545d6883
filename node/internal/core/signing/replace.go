package signing

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const handoverType = "folkmoot.signing.handover"

// handover is the last statement of a key: it names the next.
type handover struct {
	Type string    `json:"type"`
	Next []byte    `json:"next"`
	At   time.Time `json:"at"`
}

var handovers = table.New[Signed]("signing.handover") // by number

// Replace makes a new signing key. What Secret derives stays, since the ledger's hashes depend on it.
func Replace(tx *op.Tx) {
	secret := slices.Clone(stored(tx))
	rand.Read(secret[:ed25519.SeedSize])
	next := ed25519.NewKeyFromSeed(secret[:ed25519.SeedSize]).Public().(ed25519.PublicKey)
	number := uint64(len(Succession(tx)))
	handovers.Put(tx, table.Sortable(number), Sign(tx, handover{handoverType, next, tx.Time()}))
	secrets.Put(tx, "", secret, 0, op.Never)
}

// Succession returns each replaced key's handover, the oldest first.
func Succession(tx *op.Tx) (all []Signed) {
	for _, signed := range handovers.Scan(tx, table.All) {
		all = append(all, signed)
	}
	return all
}

// Follow checks that each key of a succession hands over to the next, and the last to current. It returns all the keys, the oldest first.
func Follow(succession []Signed, current ed25519.PublicKey) (keys []ed25519.PublicKey, _ error) {
	for _, signed := range succession {
		keys = append(keys, signed.Signer())
	}
	keys = append(keys, current)
	for i, signed := range succession {
		var h handover
		if signed.Open(keys[i], &h) != nil || h.Type != handoverType || !keys[i+1].Equal(ed25519.PublicKey(h.Next)) {
			return nil, ErrOtherKey
		}
	}
	return keys, nil
}

// Lineage names the cluster's first key, which it shares with every cluster that is restored from it.
func Lineage(tx *op.Tx) string {
	for _, first := range handovers.Scan(tx, table.All) {
		return Fingerprint(first.Signer())
	}
	return Fingerprint(PublicKey(tx))
}

// Former is a key that has been replaced. A retired machine may still sign with it, and put any date on that.
type Former struct {
	PublicKey  []byte    `json:"public_key"`
	ReplacedAt time.Time `json:"replaced_at"`
}

// FormerKeys returns the cluster's, the oldest first.
func FormerKeys(tx *op.Tx) (former []Former) {
	for _, signed := range Succession(tx) {
		var h handover
		if signed.Open(signed.Signer(), &h) == nil {
			former = append(former, Former{signed.Signer(), h.At})
		}
	}
	return former
}

// Find returns the former key that is key, or nil.
func Find(former []Former, key ed25519.PublicKey) *Former {
	if i := slices.IndexFunc(former, func(f Former) bool { return key.Equal(ed25519.PublicKey(f.PublicKey)) }); i >= 0 {
		return &former[i]
	}
	return nil
}

// ErrReplacedKey is the refusal of Former.CheckDate.
var ErrReplacedKey = errors.New("it was signed with a key that had been replaced, so by a retired machine or a restored copy")

// CheckDate refuses a statement that is dated after the key's end.
func (f Former) CheckDate(at time.Time) error {
	if at.After(f.ReplacedAt) {
		return fmt.Errorf("%w (the key ended at %s)", ErrReplacedKey, f.ReplacedAt.UTC().Format(time.RFC3339))
	}
	return nil
}

// Countersign signs again a statement of the cluster's own that a former key signed. For any other it returns nil.
func Countersign(tx *op.Tx, s *Signed) *Signed {
	if s == nil || PublicKey(tx).Equal(s.Signer()) {
		return nil
	}
	return new(signText(tx, []byte(s.Statement)))
}
