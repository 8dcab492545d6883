package pubsub

import (
	"iter"
	"strings"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Each subscription is a record in both spaces, with no value.
var (
	byName       = table.NewSpace("pubsub.name")       // kind, the name's length, name, subscriber
	bySubscriber = table.NewSpace("pubsub.subscriber") // subscriber, kind, name
)

// A subscriber's id is its member's id, a slash, a random number for that
// member's present life, and its own number within that life.
const numberBytes = 8

func memberOf(id string) string { return id[:strings.IndexByte(id, '/')] }
func lifeOf(id string) string   { return id[:len(memberOf(id))+1+numberBytes] }

type subscription struct {
	subscriber string
	kind       kind
	name       string
}

func (k kind) key() string { return string([]byte{byte(k)}) }

func (k kind) nameKey(name string) string {
	return string([]byte{byte(k), byte(len(name) >> 8), byte(len(name))}) + name
}

// cutNameKey reads the nameKey at the start of data.
func cutNameKey[T string | []byte](data T) (k kind, name, rest T) {
	end := 3 + int(data[1])<<8 + int(data[2])
	return kind(data[0]), data[3:end], data[end:]
}

func (s subscription) add(tx *op.Tx) {
	byName.Put(tx, s.kind.nameKey(s.name)+s.subscriber, nil, 0, op.Never)
	bySubscriber.Put(tx, s.subscriber+s.kind.key()+s.name, nil, 0, op.Never)
}

func (s subscription) remove(tx *op.Tx) {
	byName.Delete(tx, s.kind.nameKey(s.name)+s.subscriber)
	bySubscriber.Delete(tx, s.subscriber+s.kind.key()+s.name)
}

// named yields the subscriptions under a kind's key or nameKey. Those of one name come together.
func named(tx *op.Tx, prefix string) iter.Seq[subscription] {
	return func(yield func(subscription) bool) {
		for r := range byName.Ascend(tx, table.Prefix(prefix)) {
			if k, name, subscriber := cutNameKey(r.Name); !yield(subscription{subscriber, k, name}) {
				return
			}
		}
	}
}

// subscriptionsOf yields the subscriptions of a span of subscribers.
func subscriptionsOf(tx *op.Tx, subscribers table.Span) iter.Seq[subscription] {
	return func(yield func(subscription) bool) {
		for r := range bySubscriber.Ascend(tx, subscribers) {
			end := len(lifeOf(r.Name)) + numberBytes
			if !yield(subscription{r.Name[:end], kind(r.Name[end]), r.Name[end+1:]}) {
				return
			}
		}
	}
}

// roster says which members there are, and whether each can be reached from this one.
type roster map[string]bool

func rosterOf(tx *op.Tx) roster {
	members := roster{}
	for _, m := range cluster.Raft(tx.Member()).Members() {
		members[m.ID] = m.Reachable
	}
	return members
}

func (r roster) reaches(s subscription) bool { return r[memberOf(s.subscriber)] }
