package pubsub

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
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

// Applied implements op.Observer.
func (b *broker) Applied(tx *op.Tx, effects op.Effects) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.listeners) == 0 {
		return
	}
	d := delivery{broker: b, tx: tx}
	for _, event := range effects.Events {
		switch event.Topic {
		case changeTopic:
			b.follow(decode[change](event))
		case messageTopic:
			m := decode[message](event)
			d.send(m.Kind, string(m.Channel), m.Text, func(op.Caller) bool { return true })
		case keyspace.NotificationTopic:
			n := keyspace.ParseNotification(event.Data)
			for _, m := range n.Messages {
				d.send(channel, m.Channel, []byte(m.Text), func(caller op.Caller) bool { return n.IsFor(tx, caller) })
			}
		}
	}
}

func decode[T any](event op.Event) (value T) {
	if err := codec.Decode(event.Data, &value); err != nil {
		panic(op.Abort{Err: err})
	}
	return value
}

// delivery hands out the messages of one entry, by the rights that hold after it.
type delivery struct {
	*broker
	tx      *op.Tx
	callers map[op.Principal]*op.Caller // nil for one who has no rights left
	work    int                         // of matching patterns
}

// maxMatchWork bounds the bytes matched for one entry, which holds up the member's log meanwhile.
const maxMatchWork = 1 << 27

func (d *delivery) caller(who op.Principal) *op.Caller {
	known, ok := d.callers[who]
	if !ok {
		policy, _ := identity.CurrentPolicy(d.tx)
		if caller, err := identity.Resolve(d.tx, who, policy); err == nil {
			known = &caller
		}
		if d.callers == nil {
			d.callers = map[op.Principal]*op.Caller{}
		}
		d.callers[who] = known
	}
	return known
}

// send encodes the channel and the text once, for all who receive them.
func (d *delivery) send(k kind, name string, text []byte, mayRead func(op.Caller) bool) {
	var body []byte
	tell := func(listeners audience, heading ...string) {
		var heads [reply.RESP3 + 1][]byte
		for l := range listeners {
			who, format := l.Reader()
			caller := d.caller(who)
			if caller == nil {
				l.Drop()
			}
			if caller == nil || !mayRead(*caller) {
				continue
			}
			if body == nil {
				body = reply.Bulk(text).AppendTo(reply.Text(name).AppendTo(nil, format), format)
			}
			if heads[format] == nil { // it counts the body's two items, and leaves them out
				heads[format] = append(reply.Push(reply.Texts(heading...)), reply.Encoded{}, reply.Encoded{}).AppendTo(nil, format)
			}
			l.Push(heads[format], body)
		}
	}
	tell(d.audiences[k][name], k.prefix()+"message")
	if k != channel || d.work > maxMatchWork {
		return
	}
	d.work += len(d.audiences[pattern]) * (len(name) + 16)
	for glob, listeners := range d.audiences[pattern] {
		if d.work > maxMatchWork { // closed, they know that they may have missed something
			for l := range listeners {
				l.Drop()
			}
		} else if d.compiled.get(glob).Match(name) {
			tell(listeners, "pmessage", glob)
		}
	}
}
