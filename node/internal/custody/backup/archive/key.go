package archive

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"folkmoot/node/internal/codec"
)

const (
	keyBytes           = 32
	saltBytes          = 32
	maxIterations      = 20_000_000
	maxPassphraseBytes = 4096
)

// Iterations is what OWASP advises for PBKDF2 with SHA-256. Each file names its own count. Only tests change it.
var Iterations uint32 = 600_000

// Passphrase is what a backup is sealed under: words, or the content of a key file.
type Passphrase []byte

// NewPassphrase ignores what an editor or a keyboard adds, so that the same
// words open a backup whether they are typed, set in a variable or saved in a file.
func NewPassphrase(text []byte) (Passphrase, error) {
	if len(text) > maxPassphraseBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPassphraseBytes)
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(text) == 0 {
		return nil, errors.New("it is empty")
	}
	if utf8.Valid(text) {
		return norm.NFC.Bytes(text), nil
	}
	return text, nil
}

// ReadPassphrase reads a key file. No new backup is sealed under UTF-16, since the same words, typed, would
// not open it. A backup that exists may have been, so for that the file's bytes are taken as they are.
func ReadPassphrase(path string, forNewBackup bool) (p Passphrase, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		p, err = io.ReadAll(io.LimitReader(f, maxPassphraseBytes+1))
		if forNewBackup && codec.IsUTF16(p) {
			return nil, fmt.Errorf("--backup-key-file %s is UTF-16; save a copy as UTF-8 for new backups, and keep this file for any made with it", path)
		} else if err == nil {
			p, err = NewPassphrase(p)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use --backup-key-file %s: %w; name a file that holds a passphrase or 32 random bytes", path, err)
	}
	return p, nil
}

// Key seals one backup. It reveals nothing of the passphrase, nor of any other backup's key.
type Key struct {
	Salt       []byte `json:"salt"`
	Iterations uint32 `json:"iterations"`
	Secret     []byte `json:"key"`
}

// Opener gives the key of a file with that salt and count. A Passphrase is one, and so is a Key.
type Opener interface {
	keyFor(salt []byte, iterations uint32) (Key, error)
}

// NewKey derives the key for a new backup.
func (p Passphrase) NewKey() (Key, error) {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	return p.keyFor(salt, Iterations)
}

func (p Passphrase) keyFor(salt []byte, iterations uint32) (Key, error) {
	secret, err := pbkdf2.Key(sha256.New, string(p), salt, int(iterations), keyBytes)
	return Key{salt, iterations, secret}, err
}

func (k Key) keyFor([]byte, uint32) (Key, error) { return k, k.Check() }

// Check refuses a key that no passphrase could have given.
func (k Key) Check() error {
	if len(k.Salt) != saltBytes || len(k.Secret) != keyBytes || k.Iterations < 1 || k.Iterations > maxIterations {
		return fmt.Errorf("a backup's key has a salt of %d bytes, a key of %d, and 1 to %d iterations", saltBytes, keyBytes, maxIterations)
	}
	return nil
}

// aead makes its own nonces, since Go's FIPS module accepts no others.
func (k Key) aead() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k.Secret)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
