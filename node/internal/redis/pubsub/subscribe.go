package pubsub

import (
	"slices"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
)

// Every message is matched against every pattern, so patterns have the tighter limits.
const (
	maxChannelBytes = 4 << 10
	maxPatternBytes = 256

	// Every member holds each name in memory, so long ones are taken only while there are few.
	longChannelBytes    = 256
	maxWithLongChannels = 5_000

	maxSubscriptionsEach = 100_000
	maxSubscriptions     = 1_000_000
	maxPatternsEach      = 2_000
	maxPatterns          = 10_000
)

const changeTopic = "subscription"

// change tells a subscriber's member what it now listens to, or no longer does.
type change struct {
	_          struct{} `cbor:",toarray"`
	Subscriber []byte
	Kind       kind
	Ending     bool
	Names      [][]byte // none ends all of the kind
}

func (k kind) checkNames(names [][]byte) error {
	what, limit := "channel's name", maxChannelBytes
	if k == pattern {
		what, limit = "pattern", maxPatternBytes
	}
	if len(names) > maxSubscriptionsEach {
		return op.TooLarge("name at most %d channels at once", maxSubscriptionsEach)
	}
	for _, name := range names {
		if len(name) > limit {
			return op.TooLarge("the %s has %d bytes, and the limit is %d; use a shorter one", what, len(name), limit)
		}
	}
	return nil
}

func (k kind) subscribe(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	id, names := string(args[0]), args[1:]
	if err := k.checkNames(names); err != nil {
		return nil, err
	}
	for _, name := range names {
		nameInTrail(tx, name)
		subscription{id, k, string(name)}.add(tx)
	}
	switch {
	case byName.Count(tx, table.All) > maxWithLongChannels && slices.ContainsFunc(names, func(name []byte) bool { return len(name) > longChannelBytes }):
		return nil, op.TooLarge("past %d subscriptions in the cluster, a channel's name has at most %d bytes; use a shorter one", maxWithLongChannels, longChannelBytes)
	case bySubscriber.Count(tx, table.Prefix(id)) > maxSubscriptionsEach || byName.Count(tx, table.All) > maxSubscriptions:
		return nil, op.TooLarge("a connection may have %d subscriptions, and the cluster %d; unsubscribe from some", maxSubscriptionsEach, maxSubscriptions)
	case bySubscriber.Count(tx, table.Prefix(id+pattern.key())) > maxPatternsEach || byName.Count(tx, table.Prefix(pattern.key())) > maxPatterns:
		return nil, op.TooLarge("a connection may have %d patterns, and the cluster %d; subscribe to channels by name", maxPatternsEach, maxPatterns)
	}
	tx.Emit(changeTopic, codec.Encode(change{Subscriber: args[0], Kind: k, Names: names}))
	return reply.OK, nil
}

func (k kind) unsubscribe(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	id, names := string(args[0]), args[1:]
	if err := k.checkNames(names); err != nil {
		return nil, err
	}
	for _, name := range names {
		subscription{id, k, string(name)}.remove(tx)
	}
	if len(names) == 0 {
		for s := range subscriptionsOf(tx, table.Prefix(id+k.key())) {
			s.remove(tx)
		}
	}
	tx.Emit(changeTopic, codec.Encode(change{Subscriber: args[0], Kind: k, Ending: true, Names: names}))
	return reply.OK, nil
}

// nameInTrail lets the trail of the hipaa profile show who could have heard which message.
func nameInTrail(tx *op.Tx, channel []byte) {
	if tx.Member().Hipaa.Load() {
		tx.Touch("channel", string(channel))
	}
}
