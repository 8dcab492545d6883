// Package seal encrypts what a member keeps on disk, with AES-256-GCM.
//
// A member's keys are its own: a keyring of epochs, wrapped by the key file.
// No epoch key seals anything itself. Messages are sealed by subkeys derived
// from it, and each message names its epoch and subkey.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	keyBytes = 32
	// subkeyUses is well below the 2^32 messages that random nonces allow one key.
	subkeyUses = 1 << 30
)

// ErrWrongKey reports a keyring that the given secret does not open.
var ErrWrongKey = errors.New("the key does not open the keyring")

// header starts each message: the epoch, then the subkey's random id.
type header [4 + 8]byte

func (h header) epoch() uint32 { return binary.BigEndian.Uint32(h[:]) }

type subkey struct {
	header header
	aead   cipher.AEAD
	uses   atomic.Int64
}

// Keyring seals under its newest epoch and opens under any. It is safe for concurrent use.
type Keyring struct{ now atomic.Pointer[generation] }

// generation is one set of epochs with its subkeys, so that they come and go together.
type generation struct {
	keys    keys
	current atomic.Pointer[subkey]
	opened  sync.Map // header → cipher.AEAD
}

type keys struct {
	Newest uint32            `json:"newest"`
	Epochs map[uint32][]byte `json:"epochs"`
}

// New makes a keyring with one random epoch.
func New() *Keyring { return keyringOf(keys{Epochs: map[uint32][]byte{}}).WithNewEpoch() }

func keyringOf(held keys) *Keyring {
	k := &Keyring{}
	k.now.Store(&generation{keys: held})
	return k
}

// Epochs lists the epochs, oldest first.
func (k *Keyring) Epochs() []uint32 { return slices.Sorted(maps.Keys(k.now.Load().keys.Epochs)) }

// WithNewEpoch returns a copy that seals under a new random epoch.
func (k *Keyring) WithNewEpoch() *Keyring {
	held := k.now.Load().keys
	next := keys{Newest: held.Newest + 1, Epochs: maps.Clone(held.Epochs)}
	next.Epochs[next.Newest] = make([]byte, keyBytes)
	rand.Read(next.Epochs[next.Newest])
	return keyringOf(next)
}

// NewestOnly returns a copy without the earlier epochs.
func (k *Keyring) NewestOnly() *Keyring {
	held := k.now.Load().keys
	return keyringOf(keys{Newest: held.Newest, Epochs: map[uint32][]byte{held.Newest: held.Epochs[held.Newest]}})
}

// Become gives k the epochs of next. Store next first, so that nothing is sealed under a key that a crash would lose.
func (k *Keyring) Become(next *Keyring) { k.now.Store(next.now.Load()) }

const wrapPurpose = "folkmoot keyring"

// Wrap returns the keyring encrypted under secret.
func (k *Keyring) Wrap(secret []byte) ([]byte, error) {
	plain, err := json.Marshal(k.now.Load().keys)
	return derive(secret, wrapPurpose).Seal(nil, nil, plain, nil), err
}

// Unwrap reverses Wrap.
func Unwrap(wrapped, secret []byte) (*Keyring, error) {
	plain, err := derive(secret, wrapPurpose).Open(nil, nil, wrapped, nil)
	if err != nil {
		return nil, ErrWrongKey
	}
	var held keys
	err = json.Unmarshal(plain, &held)
	return keyringOf(held), err
}

// Seal appends plain to dst, encrypted and bound to associated.
func (k *Keyring) Seal(dst, plain, associated []byte) []byte {
	g := k.now.Load()
	sub := g.current.Load()
	if sub == nil || sub.uses.Add(1) > subkeyUses {
		sub = &subkey{}
		binary.BigEndian.PutUint32(sub.header[:], g.keys.Newest)
		rand.Read(sub.header[4:])
		sub.aead = g.subkey(sub.header)
		g.current.Store(sub)
	}
	dst = slices.Grow(dst, len(sub.header)+len(plain)+sub.aead.Overhead())
	return sub.aead.Seal(append(dst, sub.header[:]...), nil, plain, associated)
}

// Open reverses Seal, and refuses a message that has changed in any bit.
func (k *Keyring) Open(dst, sealed, associated []byte) ([]byte, error) {
	if len(sealed) < len(header{}) {
		return nil, errors.New("the sealed bytes are cut short")
	}
	g, h, body := k.now.Load(), header(sealed), sealed[len(header{}):]
	if aead, ok := g.opened.Load(h); ok {
		return aead.(cipher.AEAD).Open(dst, nil, body, associated)
	}
	if g.keys.Epochs[h.epoch()] == nil {
		return nil, fmt.Errorf("the keyring has no epoch %d", h.epoch())
	}
	aead := g.subkey(h)
	plain, err := aead.Open(dst, nil, body, associated)
	if err == nil {
		g.opened.Store(h, aead)
	}
	return plain, err
}

func (g *generation) subkey(h header) cipher.AEAD { return gcm(g.subkeyBlock(h)) }

func (g *generation) subkeyBlock(h header) cipher.Block {
	return deriveBlock(g.keys.Epochs[h.epoch()], "folkmoot subkey "+string(h[:]))
}

func derive(secret []byte, purpose string) cipher.AEAD { return gcm(deriveBlock(secret, purpose)) }

func deriveBlock(secret []byte, purpose string) cipher.Block {
	return must(aes.NewCipher(must(hkdf.Key(sha256.New, secret, nil, purpose, keyBytes))))
}

func gcm(block cipher.Block) cipher.AEAD { return must(cipher.NewGCMWithRandomNonce(block)) }

// must is for calls that fail only on a wrong key length.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
