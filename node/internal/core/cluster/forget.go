package cluster

import "folkmoot/node/internal/op"

// ForgetMembers removes every invite and address, as a cluster starts again from one member.
func ForgetMembers(tx *op.Tx) {
	for key := range invitations.Keys(tx, op.Span{}) {
		invitations.Delete(tx, key)
	}
	for id := range redisAddresses.Keys(tx, op.Span{}) {
		redisAddresses.Delete(tx, id)
	}
}
