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
type Keyring struct {
	keys    keys
	current atomic.Pointer[subkey]
	opened  sync.Map // header → cipher.AEAD
}

type keys struct {
	Newest uint32            `json:"newest"`
	Epochs map[uint32][]byte `json:"epochs"`
}

// New makes a keyring with one random epoch.
func New() *Keyring {
	key := make([]byte, keyBytes)
	rand.Read(key)
	return &Keyring{keys: keys{Newest: 1, Epochs: map[uint32][]byte{1: key}}}
}

const wrapPurpose = "folkmoot keyring"

// Wrap returns the keyring encrypted under secret.
func (k *Keyring) Wrap(secret []byte) ([]byte, error) {
	plain, err := json.Marshal(k.keys)
	return derive(secret, wrapPurpose).Seal(nil, nil, plain, nil), err
}

// Unwrap reverses Wrap.
func Unwrap(wrapped, secret []byte) (*Keyring, error) {
	plain, err := derive(secret, wrapPurpose).Open(nil, nil, wrapped, nil)
	if err != nil {
		return nil, ErrWrongKey
	}
	k := &Keyring{}
	return k, json.Unmarshal(plain, &k.keys)
}

// Seal appends plain to dst, encrypted and bound to associated.
func (k *Keyring) Seal(dst, plain, associated []byte) []byte {
	sub := k.current.Load()
	if sub == nil || sub.uses.Add(1) > subkeyUses {
		sub = &subkey{}
		binary.BigEndian.PutUint32(sub.header[:], k.keys.Newest)
		rand.Read(sub.header[4:])
		sub.aead = k.subkey(sub.header)
		k.current.Store(sub)
	}
	dst = slices.Grow(dst, len(sub.header)+len(plain)+sub.aead.Overhead())
	return sub.aead.Seal(append(dst, sub.header[:]...), nil, plain, associated)
}

// Open reverses Seal, and refuses a message that has changed in any bit.
func (k *Keyring) Open(dst, sealed, associated []byte) ([]byte, error) {
	if len(sealed) < len(header{}) {
		return nil, errors.New("the sealed bytes are cut short")
	}
	h, body := header(sealed), sealed[len(header{}):]
	if aead, ok := k.opened.Load(h); ok {
		return aead.(cipher.AEAD).Open(dst, nil, body, associated)
	}
	if k.keys.Epochs[h.epoch()] == nil {
		return nil, fmt.Errorf("the keyring has no epoch %d", h.epoch())
	}
	aead := k.subkey(h)
	plain, err := aead.Open(dst, nil, body, associated)
	if err == nil {
		k.opened.Store(h, aead)
	}
	return plain, err
}

func (k *Keyring) subkey(h header) cipher.AEAD {
	return derive(k.keys.Epochs[h.epoch()], "folkmoot subkey "+string(h[:]))
}

func derive(secret []byte, purpose string) cipher.AEAD {
	key := must(hkdf.Key(sha256.New, secret, nil, purpose, keyBytes))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key))))
}

// must is for calls that fail only on a wrong key length.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
