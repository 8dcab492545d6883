package streams

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
)

// id names an entry: a time in milliseconds, and a number within it.
type id struct{ ms, seq uint64 }

const idBytes = 16

var (
	minID = id{}
	maxID = id{math.MaxUint64, math.MaxUint64}

	errBadID = op.Invalid("Invalid stream ID specified as stream command argument")
)

// maxIDText is the length of maxID as text.
const maxIDText = 41

func (i id) appendText(dst []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, i.ms, 10), '-'), i.seq, 10)
}

// AppendTo implements reply.Reply.
func (i id) AppendTo(dst []byte, f reply.Format) []byte {
	var text [maxIDText]byte
	return reply.Bulk(i.appendText(text[:0])).AppendTo(dst, f)
}

func (i id) before(other id) bool {
	return cmp.Or(cmp.Compare(i.ms, other.ms), cmp.Compare(i.seq, other.seq)) < 0
}

// next wraps round after maxID.
func (i id) next() id {
	if i.seq++; i.seq == 0 {
		i.ms++
	}
	return i
}

// previous wraps round before minID.
func (i id) previous() id {
	if i.seq--; i.seq == math.MaxUint64 {
		i.ms--
	}
	return i
}

// idIndex is the prefix of elements that are named by an id, and so are in its order.
type idIndex string

func (s idIndex) name(i id) string {
	var buffer [idBytes]byte
	binary.BigEndian.PutUint64(buffer[:], i.ms)
	binary.BigEndian.PutUint64(buffer[8:], i.seq)
	return string(s) + string(buffer[:])
}

func (s idIndex) all() table.Span { return table.Prefix(string(s)) }

func (s idIndex) from(i id) table.Span { return table.Span{From: s.name(i), To: s.all().To} }

func (s idIndex) after(i id) table.Span { return s.all().After(s.name(i)) }

// between includes both ends.
func (s idIndex) between(first, last id) table.Span {
	return table.Span{From: s.name(first), To: s.name(last) + "\x00"}
}

// idOf returns the id that ends the name of an element in an idIndex.
func idOf(name string) id {
	tail := []byte(name[len(name)-idBytes:])
	return id{binary.BigEndian.Uint64(tail), binary.BigEndian.Uint64(tail[8:])}
}

// parseID reads "ms-seq", or "ms" alone, which has the number missingSeq.
func parseID(word []byte, missingSeq uint64) (id, error) {
	const longest = 127
	if len(word) > longest {
		return id{}, errBadID
	}
	msText, seqText, hasSeq := strings.Cut(string(word), "-")
	ms, err := parseIDPart(msText)
	if err != nil || !hasSeq {
		return id{ms, missingSeq}, err
	}
	seq, err := parseIDPart(seqText)
	return id{ms, seq}, err
}

// parseIDPart is as lenient as C's strtoull, which Redis uses here.
func parseIDPart(text string) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(text, " \t\n\v\f\r"), "+"), 10, 64)
	if err != nil {
		return 0, errBadID
	}
	return n, nil
}

func parseIDs(words [][]byte) (ids []id, err error) {
	ids = make([]id, len(words))
	for i, word := range words {
		if ids[i], err = parseID(word, 0); err != nil {
			return ids[:i], err
		}
	}
	return ids, nil
}

// parseBound is parseID that also takes "-" and "+".
func parseBound(word []byte, missingSeq uint64) (id, error) {
	switch string(word) {
	case "-":
		return minID, nil
	case "+":
		return maxID, nil
	}
	return parseID(word, missingSeq)
}

func isExclusive(word []byte) bool { return len(word) > 1 && word[0] == '(' }

// parseStart returns the first id of an interval.
func parseStart(word []byte) (id, error) {
	if !isExclusive(word) {
		return parseBound(word, 0)
	}
	i, err := parseID(word[1:], 0)
	if err == nil && i == maxID {
		err = op.Invalid("invalid start ID for the interval")
	}
	return i.next(), err
}

// parseEnd returns the last id of an interval.
func parseEnd(word []byte) (id, error) {
	if !isExclusive(word) {
		return parseBound(word, math.MaxUint64)
	}
	i, err := parseID(word[1:], math.MaxUint64)
	if err == nil && i == minID {
		err = op.Invalid("invalid end ID for the interval")
	}
	return i.previous(), err
}

func parseInterval(start, end []byte) (first, last id, err error) {
	if first, err = parseStart(start); err == nil {
		last, err = parseEnd(end)
	}
	return first, last, err
}
