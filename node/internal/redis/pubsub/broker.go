package pubsub

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// broker is one member's subscribers. It observes the log, and never waits for a client.
type broker struct {
	compiled compiled
	sweeper  *sweeper

	mu        sync.Mutex
	joined    uint64
	listeners map[string]*listener // by id
	audiences [shard + 1]map[string]audience
}

// audience is those who listen to one name.
type audience map[*listener]bool

type listener struct {
	redisproto.Subscriber
	names [shard + 1]map[string]bool
}

// Broker is the observer that delivers messages. [Start] opens it to doors.
var Broker = op.PerMember[broker]{New: func() *broker {
	return &broker{listeners: map[string]*listener{}, audiences: [...]map[string]audience{{}, {}, {}}}
}}

// Join implements redisproto.Broker.
func (b *broker) Join(s redisproto.Subscriber) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.joined++
	id := binary.BigEndian.AppendUint64([]byte(b.sweeper.life), b.joined)
	b.listeners[string(id)] = &listener{Subscriber: s, names: [...]map[string]bool{{}, {}, {}}}
	return id
}

// Subscriptions implements redisproto.Broker.
func (b *broker) Subscriptions(id []byte) redisproto.Subscriptions {
	b.mu.Lock()
	defer b.mu.Unlock()
	names := b.listeners[string(id)].names
	return redisproto.Subscriptions{Channels: len(names[channel]), Patterns: len(names[pattern]), Shards: len(names[shard])}
}

// Leave implements redisproto.Broker.
func (b *broker) Leave(id []byte) {
	b.mu.Lock()
	l := b.listeners[string(id)]
	delete(b.listeners, string(id))
	for k, names := range l.names {
		for name := range names {
			b.remove(l, kind(k), name)
		}
	}
	b.mu.Unlock()
	b.sweeper.forget(id)
}

// Rebuild closes every subscriber, since a snapshot stands for messages that they have missed.
func (b *broker) Rebuild(*op.Tx) { b.CutOff() }

// CutOff closes every subscriber, so that they turn to a member that hears the messages.
func (b *broker) CutOff() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, l := range b.listeners {
		l.Drop()
	}
}

func (b *broker) add(l *listener, k kind, name string) {
	if b.audiences[k][name] == nil {
		b.audiences[k][name] = audience{}
	}
	b.audiences[k][name][l], l.names[k][name] = true, true
}

func (b *broker) remove(l *listener, k kind, name string) {
	delete(l.names[k], name)
	if delete(b.audiences[k][name], l); len(b.audiences[k][name]) == 0 {
		delete(b.audiences[k], name)
	}
}

// follow makes a change to one of this member's subscribers, and confirms it name by name.
func (b *broker) follow(c change) {
	l := b.listeners[string(c.Subscriber)]
	if l == nil {
		return
	}
	verb, apply := "subscribe", b.add
	if c.Ending {
		verb, apply = "unsubscribe", b.remove
	}
	_, format := l.Reader()
	var confirmations []byte
	confirm := func(name reply.Reply) {
		count := len(l.names[channel]) + len(l.names[pattern])
		if c.Kind == shard {
			count = len(l.names[shard])
		}
		confirmations = reply.Push{reply.Text(c.Kind.prefix() + verb), name, reply.Int(count)}.AppendTo(confirmations, format)
	}

	if len(c.Names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(l.names[c.Kind])) {
			c.Names = append(c.Names, []byte(name))
		}
	}
	for _, name := range c.Names {
		apply(l, c.Kind, string(name))
		confirm(reply.Bulk(name))
	}
	if len(c.Names) == 0 {
		confirm(reply.Null{})
	}
	l.Push(confirmations)
}

// Census counts the names that this member's own subscribers listen to.
func Census(m *op.Member) redisproto.Subscriptions {
	b := Broker.Of(m)
	b.mu.Lock()
	defer b.mu.Unlock()
	return redisproto.Subscriptions{Channels: len(b.audiences[channel]), Patterns: len(b.audiences[pattern]), Shards: len(b.audiences[shard])}
}
