package ft

import (
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// Match is a key that a query has found. Its values come from the key itself, in the same state of the store.
type Match struct {
	Key   string
	Score float64

	request   *Request
	distances []float64 // by Request.Yields
	sortKeys  sortKeys
	sortKey   string        // for FT.SEARCH's SORTBY
	key       *keyspace.Key // once it is open
	content   *content      // once it is read
}

// Pair is a field of a reply.
type Pair struct{ Name, Value string }

// wholeDocument is the name under which a JSON document is returned.
const wholeDocument = "$"

// Distance returns a distance that the query yields, if the match has it.
func (m *Match) Distance(name string) (float64, bool) {
	if i := slices.Index(m.request.yields, name); i >= 0 && !math.IsNaN(m.distances[i]) {
		return m.distances[i], true
	}
	return 0, false
}

// Audit opens the key, so that the trail has it as it would for any read.
func (m *Match) Audit() {
	if m.key == nil {
		m.key = new(keyspace.Selected(m.request.tx).Read([]byte(m.Key), keyspace.Any))
	}
}

func (m *Match) read() *content {
	if m.Audit(); m.content == nil {
		m.content = contentOf(m.key)
	}
	return m.content
}

// Load returns the value of a schema's field, a hash's field, or a JSONPath.
func (m *Match) Load(name string) (string, bool) {
	c, f := m.read(), m.request.Field(name)
	if f == nil {
		f = m.request.otherField(name)
	}
	if c.json == nil {
		value, found := c.field(f.Identifier)
		return string(value), found
	}
	if f.path == nil {
		return "", false
	}
	selected, err := f.path.Select(c.json)
	m.request.tx.Check(err)
	switch {
	case len(selected) == 0:
		return "", false
	case m.request.dialect >= 3:
		return string(jsondoc.ArrayOf(selected)), true
	default:
		return selected[0].Text(), selected[0].Kind() != jsondoc.Null
	}
}

// JSONBytes is the size of the document that Load may go through, or zero for a hash.
func (m *Match) JSONBytes() int { return len(m.read().json) }

// LoadAll returns every field of a hash, or the whole of a JSON document.
func (m *Match) LoadAll() (pairs []Pair) {
	c := m.read()
	if c.json != nil {
		whole, _ := m.Load(wholeDocument)
		return []Pair{{wholeDocument, whole}}
	}
	for e := range c.hash.Ascend(table.All) {
		pairs = append(pairs, Pair{e.Name, string(c.hash.Value(e))})
	}
	return pairs
}

// otherField stands for a name that is not in the schema. In JSON, one that is no JSONPath has no value.
func (r *Request) otherField(name string) *Field {
	f := r.otherFields[name]
	if f == nil {
		f = &Field{Name: name, Identifier: name}
		if r.index.schema.holds == keyspace.JSON && strings.HasPrefix(name, wholeDocument) {
			path, err := jsondoc.Compile(name)
			r.tx.Check(err)
			f.path = path
		}
		r.otherFields[name] = f
	}
	return f
}
