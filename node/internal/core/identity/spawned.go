package identity

import (
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Spawned identities come and go by the thousand, so they are kept apart. Each one's CreatedBy is its parent.
var (
	spawned = table.New[account]("identity.spawned")
	spawns  = table.Counter("identity.spawned")
)

func isSpawned(name string) bool { return op.Author(name) != name }

func tableOf(name string) table.Table[account] {
	if isSpawned(name) {
		return spawned
	}
	return accounts
}

// Spawn makes an identity under the caller's, with no token. n is its number among those spawned.
func Spawn(tx *op.Tx) (name string, n uint64, err error) {
	n = spawns.Next(tx)
	if name = op.SpawnedName(tx.Caller.Name, n); len(name) > op.MaxNameBytes {
		return "", 0, op.TooLarge("the agent's identity would have a name of more than %d characters; spawn from an identity with a shorter one", op.MaxNameBytes)
	}
	spawned.Put(tx, name, newAccount(tx, Identity{Name: name, Kind: agent, Tier: tiers.Contributor, CreatedBy: tx.Caller.Name, CreatedAt: tx.Time()}))
	return name, n, nil
}

// Lend gives a spawned identity a token, until Recall.
func Lend(tx *op.Tx, name string) (token string) {
	a, ok := spawned.Get(tx, name)
	if ok {
		token = NewToken()
		issue(tx, a, hash(token))
	}
	return token
}

// Recall ends a spawned identity's token, on open connections too.
func Recall(tx *op.Tx, name string) {
	if a, ok := spawned.Get(tx, name); ok && a.TokenHash != "" {
		a.TokenHash, a.Generation = "", a.Generation+1
		spawned.Put(tx, name, a)
		tx.EmitToAll(RightsTopic(name))
	}
}

// End removes a spawned identity. What it stored keeps its name.
func End(tx *op.Tx, name string) {
	Recall(tx, name)
	spawned.Delete(tx, name)
}

// current returns an account with the rights that it has now: a spawned one has
// its parent's roles, and is never above its parent.
func current(tx *op.Tx, name string) (account, bool) {
	if !isSpawned(name) {
		return accounts.Peek(tx, name)
	}
	a, ok := spawned.Get(tx, name)
	if !ok {
		return a, false
	}
	parent, ok := current(tx, a.CreatedBy)
	if a.CreatedBy == Default {
		parent, ok = account{Identity: anonymous(tx)}, true
	}
	a.Tier, a.Roles, a.Disabled = min(a.Tier, parent.Tier), parent.Roles, a.Disabled || parent.Disabled || parent.over(tx) || !ok
	return a, true
}

// lookUpSpawned shows one that has ended as disabled, since its work may still be judged.
func lookUpSpawned(tx *op.Tx, name string) (Identity, error) {
	if a, ok := current(tx, name); ok {
		return a.Identity, nil
	}
	author, err := Lookup(tx, op.Author(name))
	n, _ := strconv.ParseUint(name[len(op.SpawnedName(name, 0))-1:], 10, 64)
	if err != nil || n > spawns.Last(tx) {
		return Identity{}, noSuch(tx, name)
	}
	return Identity{Name: name, Kind: agent, Roles: author.Roles, Disabled: true}, nil
}
