package cluster

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// ForgetMembers removes every invite and address, as a cluster starts again from one member.
func ForgetMembers(tx *op.Tx) {
	for key := range invitations.Keys(tx, table.All) {
		invitations.Delete(tx, key)
	}
	for id := range redisAddresses.Keys(tx, table.All) {
		redisAddresses.Delete(tx, id)
	}
}
