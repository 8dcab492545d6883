package lock

import "folkmoot/node/internal/op"

// freedTopic wakes the requests that one lock blocks. A request waits for the first lock that it
// finds in its way, since it cannot succeed before that is freed. If another blocks it then, it waits for that.
func freedTopic(id string) string { return "lock.freed/" + id }

// wakeWaiters runs when a lock changes. If that frees its paths, each of its
// waiters gets a turn, since one that is still refused says nothing of the next.
func wakeWaiters(tx *op.Tx, was, now *record) {
	if was != nil && !was.Lost && (now == nil || now.Lost) {
		tx.EmitToAll(freedTopic(was.ID))
	}
}
