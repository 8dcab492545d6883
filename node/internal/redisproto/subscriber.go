package redisproto

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
)

// Subscriber is a connection that is sent messages unasked. Any goroutine may call its methods, and none waits.
type Subscriber interface {
	// Reader returns who would read a message now, and in what format.
	Reader() (op.Principal, reply.Format)
	// Push queues one reply, given in two parts that it keeps and does not modify. Flush must follow.
	Push(head, body []byte)
	// Flush sends what is queued. If direct is set, the caller itself writes what the socket takes at once.
	Flush(direct bool)
	// Drop closes the connection.
	Drop()
}

// Subscriptions counts what one subscriber listens to.
type Subscriptions struct{ Channels, Patterns, Shards int }

// Broker delivers messages to a member's subscribers.
//
// SUBSCRIBE and its kin take a subscriber's id before their own arguments. They
// take effect in the order of the log, and their confirmations are pushed from there.
type Broker interface {
	Join(Subscriber) (id []byte)
	Subscriptions(id []byte) Subscriptions
	// Leave ends every subscription, unannounced. The id cannot be used again.
	Leave(id []byte)
}

// Brokers are the brokers of each member.
var Brokers op.PerMember[Broker]
