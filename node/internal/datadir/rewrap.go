package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"folkmoot/node/internal/datadir/seal"
	"folkmoot/ttlstore/durable"
)

// A key file is replaced in three steps: the new key is put beside it, the
// keyring is wrapped under that, and the new key takes the old one's name. One
// of the two files opens the keyring at every moment, and a start tries both.

const nextKeySuffix = ".new"

// wrappingKey is the key file, and the secret that the stored keyring is wrapped under.
type wrappingKey struct {
	mu     sync.Mutex // held while the keyring is stored
	path   string
	secret []byte
}

// paths follows a link, so that a key kept on other media stays there.
func (k *wrappingKey) paths() (current, next string) {
	current = k.path
	if _, err := os.Readlink(current); err == nil {
		if resolved, err := filepath.EvalSymlinks(current); err == nil {
			current = resolved
		}
	}
	return current, current + nextKeySuffix
}

// KeyFileWarning says what is amiss with the key file, or "" if it holds the key that is in use.
func (d *Dir) KeyFileWarning() string {
	d.key.mu.Lock()
	defer d.key.mu.Unlock()
	current, next := d.key.paths()
	switch {
	case d.key.isIn(current):
		return ""
	case d.key.isIn(next):
		return fmt.Sprintf("the key in use is still in %s; move it to %s", next, current)
	}
	return fmt.Sprintf("%s does not hold the key in use, so this member could not start again as it is; put the key back, or run key.rewrap here", current)
}

func (k *wrappingKey) isIn(path string) bool {
	secret, err := readKey(path)
	return err == nil && bytes.Equal(secret, k.secret)
}

// Rewrap wraps the keyring under a new key: one that it generates, or else the
// one beside the key file, or else what the key file has been changed to. It returns the key file's path.
func (d *Dir) Rewrap(generate bool) (string, error) {
	d.key.mu.Lock()
	defer d.key.mu.Unlock()
	current, next := d.key.paths()
	from, secret, err := d.key.successor(generate)
	if err != nil {
		return "", err
	}
	if err := d.storeKeyring(d.Keyring, secret); err != nil {
		return "", fmt.Errorf("cannot store the keyring: %w; keep both keys, and try again", err)
	}
	d.key.secret = secret
	if from == next {
		promote(next, current)
	}
	return current, nil
}

func (k *wrappingKey) successor(generate bool) (from string, secret []byte, err error) {
	current, next := k.paths()
	from = next
	secret, err = readKey(from)
	if generate {
		if !errors.Is(err, fs.ErrNotExist) {
			return "", nil, fmt.Errorf("%s is already there; use it by leaving out generate, or remove it", next)
		}
		if secret, err = makeKey(next); err != nil {
			err = fmt.Errorf("cannot make a key beside the key file: %w; put one of your own in %s, and leave out generate", err, next)
		}
		return next, secret, err
	}
	if errors.Is(err, fs.ErrNotExist) {
		from = current
		secret, err = readKey(from)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(secret, k.secret):
		return "", nil, fmt.Errorf("there is no new key; put one in %s, or ask for one with generate", next)
	case err != nil:
		return "", nil, fmt.Errorf("cannot read the new key: %w", err)
	case len(secret) < minKeyBytes:
		return "", nil, fmt.Errorf("the key in %s is too short; put 32 or more random bytes in it", from)
	}
	return from, secret, syncKey(from)
}

// syncKey sees that a key which was written a moment ago outlasts a power cut, as the keyring will.
func syncKey(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	_, _ = f.Sync(), durable.SyncDir(filepath.Dir(path)) // a read-only medium may refuse, and has no need
	return f.Close()
}

// promote may fail, as on a read-only medium. The key then works from where it is, and KeyFileWarning says so.
func promote(next, current string) {
	_ = os.Chmod(next, 0o600)
	if os.Rename(next, current) == nil {
		_ = durable.SyncDir(filepath.Dir(current))
	}
}

// finishRewrap returns the keyring if a Rewrap stopped short of its last step, and takes that step.
func (d *Dir) finishRewrap(wrapped []byte) *seal.Keyring {
	current, next := d.key.paths()
	secret, err := readKey(next)
	if err != nil {
		return nil
	}
	keyring, err := seal.Unwrap(wrapped, secret)
	if err != nil {
		return nil
	}
	d.key.secret = secret
	promote(next, current)
	return keyring
}
