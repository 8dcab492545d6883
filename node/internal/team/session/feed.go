package session

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// A deleted session's record cannot say who knew of it. Its last entries in byMember and in public do.
var public = table.NewIndex(sessions, "public", func(s Session) []string {
	if s.Private {
		return nil
	}
	return []string{""}
})

func init() {
	table.Announce("session", func(tx *op.Tx, id string) (string, bool) {
		return id, tx.Caller.Tier >= tiers.Steward || MayEnter(tx, id)
	}, sessions)
	table.Announce("session", func(tx *op.Tx, key string) (string, bool) {
		id, _, _ := strings.Cut(key, "/")
		return id, MayEnter(tx, id)
	}, values)
	table.Announce("session", func(tx *op.Tx, key string) (string, bool) {
		member, id, _ := strings.Cut(key, "/")
		return id, (member == "" || member == tx.Caller.Name) && !Exists(tx, id)
	}, byMember, public)
}

// MayEnter reports whether the session with this id exists, and the caller may use what is in it.
func MayEnter(tx *op.Tx, id string) bool {
	return sessions.Test(tx, id, func(s Session) bool { return s.Admits(tx.Caller.Name) })
}
