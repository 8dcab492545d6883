package keyspace

import (
	"strings"

	"folkmoot/node/internal/op"
)

// Change is what a command has just done to a Redis key.
type Change struct {
	DB      string // the database's id, which SWAPDB moves along with its keys
	Key     string
	Deleted bool
	Value   []byte // nil unless the key holds a string
	Expires op.Instant

	OnlyExpiry bool // the value is as it was
}

// Hook lets a feature follow the Redis keys under a prefix. It runs inside
// the command's transaction, and its error undoes the command.
type Hook struct {
	Prefix string
	Run    func(tx *op.Tx, change Change) error
}

var hooks op.PerMember[[]Hook]

// SetHooks gives a member its hooks. Call it before the member serves.
func SetHooks(m *op.Member, all ...Hook) { *hooks.Of(m) = all }

// runHooks tells the hooks that cover the key what the event has made of it.
func (k *Key) runHooks(event Event) error {
	tx := k.db.tx
	for _, hook := range *hooks.Of(tx.Member()) {
		if !strings.HasPrefix(k.Name(), hook.Prefix) {
			continue
		}
		change := Change{DB: k.db.prefix, Key: k.Name(), Deleted: !k.Exists(), Expires: k.Expires()}
		change.OnlyExpiry = k.Exists() && (event == "expire" || event == "persist")
		if k.Type() == String {
			change.Value = k.value()
		}
		if err := hook.Run(tx, change); err != nil {
			return err
		}
	}
	return nil
}
