package keyspace

import (
	"strconv"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
)

// Wait blocks the command until one of the keys may have something of that type
// for it, and then runs it again: with the arguments retry, if those are given.
// Call it before returning the reply for a timeout. In MULTI or a script it does nothing.
func (db DB) Wait(holds Type, names [][]byte, timeout time.Duration, retry [][]byte) {
	topics := []string{db.topic(), contracts.Topic} // a refusal that came with the next write would tell of it
	for _, name := range names {
		topics = append(topics, db.keyTopic(holds, string(name)))
	}
	db.tx.Wait(op.Wait{Topics: topics, For: timeout, Args: retry})
}

// topic has an event when all the database's keys change at once.
func (db DB) topic() string { return "db/" + strconv.Itoa(db.number) }

func (db DB) keyTopic(holds Type, name string) string {
	return string(append([]byte{'k', byte(db.number), byte(holds)}, name...))
}

// wake tells those who wait for the key, which held the type was before this change.
func (k *Key) wake(was Type) {
	holds := k.Type()
	if holds == List || holds == SortedSet {
		k.db.tx.Emit(k.db.keyTopic(holds, k.Name()), nil)
	}
	if holds == Stream || was == Stream { // readers in different groups are not alike
		k.db.tx.EmitToAll(k.db.keyTopic(Stream, k.Name()))
	}
}
