package streams

import (
	"errors"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// Codec exports a stream as its state, its entries, and then each group with its consumers and pending entries.
var Codec = keyspace.Codec{Sections: sections, Parse: keyspace.ParseEach(addItem), Sound: sound}

// item has exactly one of its fields.
type item struct {
	Stream   *streamItem   `json:"stream,omitempty"`
	Entry    *entryItem    `json:"entry,omitempty"`
	Group    *groupItem    `json:"group,omitempty"`
	Consumer *consumerItem `json:"consumer,omitempty"`
	Pending  *pendingItem  `json:"pending,omitempty"`
}

type streamItem struct {
	LastID       id    `json:"last_id"`
	MaxDeletedID id    `json:"max_deleted_id"`
	EntriesAdded int64 `json:"entries_added"`
}

type entryItem struct {
	ID     id           `json:"id"`
	Fields []codec.Text `json:"fields"` // a name, a value, and so on
}

type groupItem struct {
	Name          codec.Text `json:"name"`
	LastDelivered id         `json:"last_delivered_id"`
	EntriesRead   int64      `json:"entries_read"`
}

type consumerItem struct {
	Group    codec.Text `json:"group"`
	Name     codec.Text `json:"name"`
	SeenAt   time.Time  `json:"seen_at"`
	ActiveAt time.Time  `json:"active_at,omitzero"`
}

type pendingItem struct {
	Group       codec.Text `json:"group"`
	Consumer    codec.Text `json:"consumer"`
	ID          id         `json:"id"`
	DeliveredAt time.Time  `json:"delivered_at"`
	Deliveries  int64      `json:"deliveries"`
}

// MarshalText implements encoding.TextMarshaler.
func (i id) MarshalText() ([]byte, error) { return i.appendText(nil), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *id) UnmarshalText(text []byte) (err error) {
	*i, err = parseID(text, 0)
	return err
}

func sections(tx *op.Tx, c *keyspace.Collection) []keyspace.Section {
	s := streamIn(tx, c)
	all := []keyspace.Section{
		{Lone: item{Stream: &streamItem{s.last, s.maxDeleted, s.added}}},
		{Names: entries.all(), Item: func(e keyspace.Element) any {
			entry := entryItem{ID: idOf(e.Name)}
			for value := unpacker(s.Value(e)); len(value) > 0; {
				entry.Fields = append(entry.Fields, codec.Text(value.bytes()))
			}
			return item{Entry: &entry}
		}},
	}
	for g := range s.groups() {
		all = append(all, g.sections()...)
	}
	return all
}

func (g *group) sections() []keyspace.Section {
	tx, name := g.stream.tx, codec.Text(g.name)
	return []keyspace.Section{
		{Lone: item{Group: &groupItem{name, g.delivered, g.read}}},
		{Names: table.Prefix(g.consumerPrefix()), Item: func(e keyspace.Element) any {
			c := g.consumerIn(e)
			return item{Consumer: &consumerItem{name, codec.Text(c.name), tx.Wall(c.seen), tx.WallOrZero(c.active)}}
		}},
		{Names: g.pendingIndex().all(), Item: func(e keyspace.Element) any {
			p := g.pendingIn(e)
			return item{Pending: &pendingItem{name, codec.Text(p.ownerName), p.id, tx.Wall(p.delivered), p.deliveries}}
		}},
	}
}

var errItem = errors.New("a stream's item is empty, or comes before its group or consumer")

func addItem(tx *op.Tx, c *keyspace.Collection, i item) error {
	s := streamIn(tx, c)
	switch {
	case i.Stream != nil:
		s.last, s.maxDeleted, s.added = i.Stream.LastID, i.Stream.MaxDeletedID, i.Stream.EntriesAdded
	case i.Entry != nil:
		words := make([][]byte, len(i.Entry.Fields))
		for n, word := range i.Entry.Fields {
			words[n] = []byte(word)
		}
		s.Put(entries.name(i.Entry.ID), packFields(words), 0)
	case i.Group != nil:
		(&group{stream: s, name: string(i.Group.Name), number: s.nextNumber(), delivered: i.Group.LastDelivered, read: i.Group.EntriesRead}).put()
	case i.Consumer != nil:
		g := s.group([]byte(i.Consumer.Group))
		if g == nil {
			return errItem
		}
		(&consumer{group: g, name: string(i.Consumer.Name), number: s.nextNumber(), seen: tx.Instant(i.Consumer.SeenAt), active: tx.Instant(i.Consumer.ActiveAt)}).put()
	case i.Pending != nil:
		g := s.group([]byte(i.Pending.Group))
		if g == nil {
			return errItem
		}
		owner := g.consumer([]byte(i.Pending.Consumer))
		if owner == nil {
			return errItem
		}
		owner.take(pending{id: i.Pending.ID, delivered: tx.Instant(i.Pending.DeliveredAt), deliveries: i.Pending.Deliveries})
	default:
		return errItem
	}
	s.packHeader()
	return nil
}
