package keyspace

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
)

// Governed is the keys as proposals and gates see them. A proposal is on a string of database 0.
type Governed struct{}

// MayRead reports whether the caller may read the key.
func (Governed) MayRead(tx *op.Tx, name string) bool {
	k, err := Numbered(tx, 0).find([]byte(name), reading)
	return err == nil && k.db.shows(name, k.tag())
}

// MayReadEverywhere reports whether the caller may read the name in each database that has it.
func (g Governed) MayReadEverywhere(tx *op.Tx, name string) bool {
	found := false
	for k := range namesakes(tx, name) {
		if found = true; !k.db.shows(name, k.tag()) {
			return false
		}
	}
	return found || g.MayRead(tx, name)
}

// Types yields each database that has the name, with what TYPE says of it, whatever the caller's rights.
func (Governed) Types(tx *op.Tx, name string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		namesakes(tx, name)(func(k Key) bool { return yield(k.db.number, k.Type().String()) })
	}
}

func namesakes(tx *op.Tx, name string) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for number := range redisproto.Databases {
			if k, err := Numbered(tx, number).find([]byte(name), reading); err == nil && k.Exists() && !yield(k) {
				return
			}
		}
	}
}

// About returns whom the key rules say that the key is about.
func (Governed) About(tx *op.Tx, name string) op.About { return keyrule.Current(tx).About(name) }

// Read reads a string of database 0 whatever the caller's rights, so what it returns, ErrWrongType included,
// is for those who pass MayRead. The version is zero for an absent key. Otherwise it changes whenever the key
// does, is exact as a JSON number, and has no order.
func (Governed) Read(tx *op.Tx, name string) (value []byte, version uint64, err error) {
	k, err := Numbered(tx, 0).find([]byte(name), reading)
	switch {
	case err != nil || !k.Exists():
		return nil, 0, err
	case k.Type() != String:
		return nil, 0, ErrWrongType
	}
	// The writes of one batch share a record's version, and SWAPDB changes none.
	value = k.Value()
	digest := sha256.Sum256(codec.Encode([]any{k.db.id, k.record.Version, k.record.Expires, value}))
	return value, binary.BigEndian.Uint64(digest[:])>>11 | 1, nil
}

// SetApproved sets a string of database 0 as SET KEEPTTL does. The contract is
// passed over, since its decider has approved. Key rules and need to know still judge the caller.
func (Governed) SetApproved(tx *op.Tx, name string, value []byte) error {
	k, err := Numbered(tx, 0).find([]byte(name), writing)
	if err == nil {
		err = k.admitToSubjects()
	}
	if err != nil {
		return err
	}
	if k.Exists() && k.Type() != String {
		return ErrWrongType
	}
	tx.Touch("key", name)
	return k.Update("set", String, value)
}
