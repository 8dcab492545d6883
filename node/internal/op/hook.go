package op

import (
	"strings"
)

// KeyWrite is a change that a command has just made to a Redis key.
type KeyWrite struct {
	DB      string // the database's id, which SWAPDB moves along with its keys
	Key     string
	Deleted bool
	Value   []byte // nil unless the key holds a string
	Expires Instant

	OnlyExpiry bool // the value is as it was
}

// KeyHook lets a feature follow the Redis keys under a prefix. It runs inside
// the command's transaction, and its error undoes the command.
type KeyHook struct {
	Prefix string
	Run    func(tx *Tx, write KeyWrite) error
}

// KeyWritten runs the hooks that cover key. It calls describe only if there is one.
func (tx *Tx) KeyWritten(key string, describe func() KeyWrite) error {
	for _, hook := range tx.Member().Catalog.Hooks {
		if strings.HasPrefix(key, hook.Prefix) {
			if err := hook.Run(tx, describe()); err != nil {
				return err
			}
		}
	}
	return nil
}
