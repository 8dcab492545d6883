package pubsub

import (
	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
)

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
			key, messages := keyspace.ParseNotification(event.Data)
			for _, m := range messages {
				d.send(channel, m.Channel, []byte(m.Text), func(caller op.Caller) bool { return keyspace.MayRead(tx, caller, key) })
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
