package streams

import (
	"bytes"

	"folkmoot/node/internal/redis/keyspace"
)

// lastMillis is in the year 9000. An export cannot spell a time much later.
const lastMillis = 221_845_392_000_000

// sound reports whether the contents have the shape that stream.go describes.
func sound(all keyspace.Contents) bool {
	header := unpacker(all.Value)
	last, _, added, numbered := header.id(), header.id(), int64(header.number()), header.number()
	groups := map[uint64]bool{}
	for _, e := range all.Elements { // in order, so groups come before their members
		value, ok := unpacker(e.Value), false
		switch e.Name[:min(1, len(e.Name))] {
		case string(entries):
			ok = len(e.Name) == len(entries)+idBytes && !last.before(idOf(e.Name)) && soundFields(value)
		case groupPrefix:
			ok = 0 < e.Tag && e.Tag <= numbered && !groups[e.Tag]
			groups[e.Tag] = true
		case memberPrefix:
			name := unpacker(e.Name[len(memberPrefix):])
			g := &group{number: name.number()}
			// What a destroyed group has left is out of reach.
			ok = g.number <= numbered && (!groups[g.number] || g.soundMember(all, e, numbered))
		}
		if !ok {
			return false
		}
	}
	return added >= 0 && numbered < 1<<62
}

func soundFields(value unpacker) bool {
	var words [][]byte
	for rest := value; len(rest) > 0; {
		words = append(words, rest.bytes())
	}
	return len(words) > 0 && len(words)%2 == 0 && bytes.Equal(packFields(words), value)
}

func (g *group) soundMember(all keyspace.Contents, e keyspace.Part, numbered uint64) bool {
	value := unpacker(e.Value)
	if prefix := g.consumerPrefix(); len(e.Name) >= len(prefix) && e.Name[:len(prefix)] == prefix {
		return 0 < e.Tag && e.Tag <= numbered && value.number() < lastMillis && value.number() < lastMillis
	}
	if len(e.Name) < idBytes {
		return false
	}
	i := idOf(e.Name)
	p, isPending := all.Find(g.pendingIndex().name(i))
	value = p.Value
	_, owner := value.number(), value.number()
	consumer, hasOwner := all.Find(g.consumerPrefix() + string(value))
	listed, isListed := all.Find(g.ownedIndex(owner).name(i))
	return isPending && hasOwner && isListed && consumer.Tag == owner && p.Tag < lastMillis && (e.Name == p.Name || e.Name == listed.Name)
}
