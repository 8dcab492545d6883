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
	pushed    []*listener // those that are unflushed
}

// audience is those who listen to one name.
type audience map[*listener]bool

type listener struct {
	redisproto.Subscriber
	names     [shard + 1]map[string]bool
	unflushed bool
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
	b.dropAll()
}

func (b *broker) dropAll() {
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
	b.push(l, confirmations, nil)
}

// Census counts the names that this member's own subscribers listen to.
func Census(m *op.Member) redisproto.Subscriptions {
	b := Broker.Of(m)
	b.mu.Lock()
	defer b.mu.Unlock()
	return redisproto.Subscriptions{Channels: len(b.audiences[channel]), Patterns: len(b.audiences[pattern]), Shards: len(b.audiences[shard])}
}

// Carries implements op.Broker.
func (*broker) Carries(topic string) bool {
	return topic == messageTopic || topic == changeTopic || topic == lostTopic || topic == keyspace.NotificationTopic
}

// Applied implements op.Observer.
func (b *broker) Applied(tx *op.Tx, effects op.Effects) { b.handOut(tx, effects.Events, 0) }

// Relayed implements op.Broker.
func (b *broker) Relayed(tx *op.Tx, events []op.Event) { b.handOut(tx, events, maxDirectWrites) }

// maxDirectWrites is how many subscribers get their relayed messages from the goroutine that brings them, which
// is quicker than waking another. The rest are written to in parallel. The log must not wait for any such write.
const maxDirectWrites = 4

func (b *broker) handOut(tx *op.Tx, events []op.Event, directWrites int) {
	if len(events) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.listeners) == 0 {
		return
	}
	d := delivery{broker: b, tx: tx}
	defer b.flush(directWrites)
	for _, event := range events {
		switch event.Topic {
		case changeTopic:
			var c change
			tx.Check(codec.Decode(event.Data, &c))
			b.follow(c)
		case lostTopic:
			if string(event.Data) == b.sweeper.life {
				b.dropAll()
			}
		case messageTopic:
			k, name, text := cutNameKey(event.Data)
			d.send(k, string(name), text, func(op.Caller) bool { return true })
		case keyspace.NotificationTopic:
			n := keyspace.ParseNotification(event.Data)
			for _, m := range n.Messages {
				d.send(channel, m.Channel, []byte(m.Text), func(caller op.Caller) bool { return n.IsFor(tx, caller) })
			}
		}
	}
}

// Announce sends a message of the server's own to those of this member's subscribers whom it is for. No other member hears of it.
func Announce(tx *op.Tx, name, text string, isFor func(op.Caller) bool) {
	b := Broker.Of(tx.Member())
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.flush(0)
	(&delivery{broker: b, tx: tx}).send(channel, name, []byte(text), isFor)
}

// push queues one reply for a listener. The flush that follows sends it, with others in one write.
func (b *broker) push(l *listener, head, body []byte) {
	if !l.unflushed {
		l.unflushed, b.pushed = true, append(b.pushed, l)
	}
	l.Push(head, body)
}

func (b *broker) flush(directWrites int) {
	for _, l := range b.pushed {
		l.Flush(len(b.pushed) <= directWrites)
		l.unflushed = false
	}
	clear(b.pushed)
	b.pushed = b.pushed[:0]
}

// delivery hands out the messages of one entry or broadcast, by the rights that hold after it.
type delivery struct {
	*broker
	tx      *op.Tx
	callers map[op.Principal]*op.Caller // nil for one who has no rights left
	work    int                         // of matching patterns
}

// maxMatchWork bounds the bytes matched for one entry or broadcast, which holds up the member's log meanwhile.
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

// heads are what comes before a message's channel and text, in each format.
type heads [reply.RESP3 + 1][]byte

var messageHeads = [...]heads{channel: headsOf("message"), shard: headsOf("smessage")}

func headsOf(heading ...string) heads {
	// The empty items stand for the channel and the text, so that the count includes those.
	head := append(reply.Push(reply.Texts(heading...)), reply.Encoded{}, reply.Encoded{})
	return heads{reply.RESP2: head.AppendTo(nil, reply.RESP2), reply.RESP3: head.AppendTo(nil, reply.RESP3)}
}

// framingBytes is room for the lengths and line ends of two strings.
const framingBytes = 32

// send encodes the channel and the text once, for all who receive them.
func (d *delivery) send(k kind, name string, text []byte, mayRead func(op.Caller) bool) {
	var body []byte
	tell := func(listeners audience, heads heads) {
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
				body = make([]byte, 0, len(name)+len(text)+framingBytes)
				body = reply.Bulk(text).AppendTo(reply.Text(name).AppendTo(body, format), format)
			}
			d.push(l, heads[format], body)
		}
	}
	tell(d.audiences[k][name], messageHeads[k])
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
			tell(listeners, headsOf("pmessage", glob))
		}
	}
}
