package replicate

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/fxamacker/cbor/v2"

	"folkmoot/ttlstore/durable"
)

const (
	memberFile = "member"
	// spareFile is a copy, since a member that has lost its key cannot even ask to be repaired.
	spareFile = "raft-member"
	idBytes   = 16
)

// identity is who a member is. The exported fields are the member file.
type identity struct {
	Key []byte
	trust
	Founder bool
	// Joined is a committed roster with this member in it, empty until it has
	// one. A later committed roster without the member means removal.
	Joined roster
	// Known is a recent roster, in which a Repair finds the other members.
	Known roster
	// Replacement is the new key that an unfinished Repair has asked the cluster to admit.
	Replacement []byte `cbor:"Heir"`
	// LogStore is kept here too, so that a Repair makes a new log of the same kind.
	LogStore LogStore

	id   string
	key  *ecdsa.PrivateKey
	held atomic.Pointer[credentials] // see certify
}

func (i *identity) established() bool { return i.Joined.Index > 0 }

// joinedOr returns the roster with which the member joined, or the other if that is no older.
func (i *identity) joinedOr(other roster) roster {
	if other.Index < i.Joined.Index {
		return i.Joined
	}
	return other
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	return key, encoded, err
}

func newIdentity() (*identity, error) {
	_, key, err := newKey()
	if err != nil {
		return nil, err
	}
	i := &identity{Key: key}
	return i, i.parseKey()
}

func (i *identity) parseKey() (err error) {
	if i.key, err = x509.ParseECPrivateKey(i.Key); err != nil {
		return err
	}
	public, err := x509.MarshalPKIXPublicKey(i.key.Public())
	i.id = idOfKey(public)
	return err
}

func idOfKey(publicKeyInfo []byte) string {
	sum := sha256.Sum256(publicKeyInfo)
	return hex.EncodeToString(sum[:idBytes])
}

// loadIdentity returns nil for a directory that has none. It mends either copy from the other.
func loadIdentity(dir string, sealer Sealer) (*identity, error) {
	i, sealed, err := readIdentity(dir, memberFile, sealer)
	spare, sealedSpare, spareErr := readIdentity(dir, spareFile, sealer)
	switch {
	case i != nil && bytes.Equal(sealed, sealedSpare):
		return i, nil
	case i != nil:
		return i, durable.WriteFile(filepath.Join(dir, spareFile), sealed)
	case spare != nil:
		return spare, durable.WriteFile(filepath.Join(dir, memberFile), sealedSpare)
	}
	return nil, cmp.Or(err, spareErr)
}

func readIdentity(dir, name string, sealer Sealer) (i *identity, sealed []byte, err error) {
	if sealed, err = os.ReadFile(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	plain, err := sealer.Open(nil, sealed, []byte(memberFile))
	if err != nil {
		return nil, nil, damaged(dir, fmt.Errorf("the member file does not open with this key: %w", err))
	}
	i = new(identity)
	if err = cbor.Unmarshal(plain, i); err == nil {
		err = i.parseKey()
	}
	if err != nil {
		return nil, nil, damaged(dir, err)
	}
	return i, sealed, nil
}

func (i *identity) save(dir string, sealer Sealer) error {
	plain, err := cbor.Marshal(i)
	if err != nil {
		return err
	}
	sealed := sealer.Seal(nil, plain, []byte(memberFile))
	if err := durable.WriteFile(filepath.Join(dir, memberFile), sealed); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, spareFile), sealed)
}
