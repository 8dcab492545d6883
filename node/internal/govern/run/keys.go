package run

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/tiers/contract"
)

// Keys is what a gate needs of the Redis keys. A contract's rule for a name holds in every database.
type Keys interface {
	// MayReadEverywhere reports whether the caller may read the name in each database that has it.
	MayReadEverywhere(tx *op.Tx, name string) bool
	// Types yields each database that has the name, with what TYPE says of it.
	Types(tx *op.Tx, name string) iter.Seq2[int, string]
}

var memberKeys op.PerMember[Keys]

// SetKeys lets a member's gates show keys. Call it before the member serves.
func SetKeys(m *op.Member, keys Keys) { *memberKeys.Of(m) = keys }

func keysOf(tx *op.Tx) Keys { return *memberKeys.Of(tx.Member()) }

const (
	maxKeysShown   = 1000
	maxValuesShown = 50
	maxValueBytes  = 16 << 10
	maxItemsShown  = 100
	// maxValuesRead bounds the bytes that are read to show a run's values, beyond those of the last.
	maxValuesRead = 1 << 20
)

// readableKeys returns those of the first changed keys that the caller may read, and how many others there are.
func (r record) readableKeys(tx *op.Tx) (keys []string, hidden, unlisted int) {
	keys = slices.DeleteFunc(readable(tx, contracts.ChangedKeys(tx, r.ID, maxKeysShown)), func(key string) bool {
		return !keysOf(tx).MayReadEverywhere(tx, nameOf(key))
	})
	total := contracts.CountChangedKeys(tx, r.ID)
	unlisted = max(0, total-maxKeysShown)
	return keys, max(0, total-unlisted-len(keys)), unlisted
}

func nameOf(key string) string {
	t, _ := contract.ParseTarget(key)
	return t.Name
}

type keyValue struct {
	Key   string `json:"key"`
	DB    int    `json:"db"`
	Type  string `json:"type" help:"as TYPE gives it; none if the key has gone"`
	Value string `json:"value" help:"as text; a collection has a line for each item"`
	Cut   bool   `json:"cut,omitempty" help:"whether the key holds more than this"`
	Again bool   `json:"again,omitempty" help:"whether the run has changed it since it was last sent back"`
}

// values returns what the first of some keys hold now.
func (r record) values(tx *op.Tx, keys []string) (values []keyValue) {
	read := 0
	for _, key := range keys[:min(len(keys), maxValuesShown)] {
		if read > maxValuesRead {
			break
		}
		v := keyValue{Key: key, Type: "none", Again: r.SentBack != nil && !contracts.KeyIsAsSentBack(tx, r.ID, key)}
		before := len(values)
		for v.DB, v.Type = range keysOf(tx).Types(tx, nameOf(key)) {
			read += v.read(tx)
			values = append(values, v)
		}
		if len(values) == before {
			values = append(values, v)
		}
	}
	return values
}

// A peek is the command that reads the start of one type of key. It asks for more than is shown, to learn whether there is more.
type peek struct {
	command, args string
	perLine       int  // texts in each item
	scans         bool // its reply starts with a cursor
}

var peeks = map[string]peek{
	"string":    {command: "getrange", args: "0 16384", perLine: 1},
	"ReJSON-RL": {command: "json.get", perLine: 1},
	"list":      {command: "lrange", args: "0 100", perLine: 1},
	"zset":      {command: "zrange", args: "0 100 withscores", perLine: 2},
	"stream":    {command: "xrange", args: "- + count 101", perLine: 1},
	"set":       {command: "sscan", args: "0 count 101", perLine: 1, scans: true},
	"hash":      {command: "hscan", args: "0 count 101", perLine: 2, scans: true},
}

// read fills in the value by the caller's own command, so that it is judged and audited as any read is. It returns the reply's size.
func (v *keyValue) read(tx *op.Tx) int {
	p := peeks[v.Type]
	args := append([][]byte{[]byte(nameOf(v.Key))}, bytes.Fields([]byte(p.args))...)
	answer, err := tx.Invoke(&op.Call{Row: tx.Member().Catalog.Row(p.command), Args: args, DB: v.DB, Format: reply.RESP2})
	if err != nil { // it is too large to read at once
		v.Value, v.Cut = "", true
		return maxValuesRead
	}
	encoded := reply.Encoded(answer.AppendTo(nil, reply.RESP2))
	items, more := reply.Array{encoded}, false
	if encoded[0] == '*' {
		items = encoded.Items()
	}
	if p.scans {
		items, more = items[1].(reply.Encoded).Items(), textOf(items[0]) != "0"
	}
	var lines []string
	for item := range slices.Chunk(items, p.perLine) {
		lines = append(lines, joinTexts(item, ": "))
	}
	text := strings.Join(lines[:min(len(lines), maxItemsShown)], "\n")
	v.Value = strings.ToValidUTF8(text[:min(len(text), maxValueBytes)], "\uFFFD")
	v.Cut = more || len(lines) > maxItemsShown || len(text) > maxValueBytes
	return len(encoded)
}

// textOf returns the text of an encoded bulk string, or of all those in an array.
func textOf(item reply.Reply) string {
	encoded := item.(reply.Encoded)
	if encoded[0] == '*' {
		return joinTexts(encoded.Items(), " ")
	}
	_, text, _ := bytes.Cut(encoded, []byte("\r\n"))
	return string(bytes.TrimSuffix(text, []byte("\r\n")))
}

func joinTexts(items reply.Array, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = textOf(item)
	}
	return strings.Join(texts, separator)
}
