package keyspace

import (
	"strconv"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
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

// HoldsOther reports whether a blocked command finds that a key which it waits for has come to hold another type.
// It passes over such a key. Only its first run answers WRONGTYPE.
func (db DB) HoldsOther(name []byte, holds Type) bool {
	if !db.tx.Call.Resumed {
		return false
	}
	as := reading
	if db.tx.Call.Row.Writes {
		as |= writing
	}
	k := db.open(name, Any, as)
	return k.Exists() && k.Type() != holds
}

// An alarm is a timer that is named by the topic which it wakes.
var alarms = table.OnExpiry(table.NewSpace("key.alarm"), func(tx *op.Tx, r op.Record) { tx.EmitToAll(r.Name) })

// AlsoWakeIn follows Wait in a write, for what only the passing of time can bring. Commands that ask for the same instant share a timer.
func (db DB) AlsoWakeIn(d time.Duration) {
	if wait := db.tx.Trace.Wait; wait != nil && !db.tx.Nested && d <= wait.For {
		at := db.tx.Now().Add(d)
		topic := "alarm/" + strconv.FormatInt(int64(at), 10)
		alarms.Set(db.tx, topic, at)
		wait.Topics = append(wait.Topics, topic)
	}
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
