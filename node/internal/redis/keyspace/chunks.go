package keyspace

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A long string is stored in chunks, so that a command on part of it costs only that part.
//
// Each chunk is an element that is named by its offset. Its size is a power of two, from pageBytes to
// maxChunkBytes, and divides that offset. Where there is no chunk, the string has zeros. The bytes after
// the last whole page are the root's header, so a short APPEND changes one record.
//
// A write splits the chunks that it covers in part, so the next write nearby is small. No overwritten byte stays stored.
const (
	pageBytes     = 256
	maxChunkBytes = 32 << 10
	// splitBytes is the most in each of the chunks that are left of one that a write has split.
	splitBytes = 1 << 10
	// mergedBytes is the size into which appended pages are merged, since each record takes memory.
	mergedBytes = 4 << 10

	// A string is stored whole up to maxWholeBytes, or up to maxPatchedBytes if a command changes part of it.
	maxWholeBytes   = 128 << 10
	maxPatchedBytes = 2 * pageBytes
)

// chunks is an open string in chunks.
type chunks struct {
	tx *op.Tx
	root
}

func newChunks(tx *op.Tx, value []byte) *chunks {
	s := &chunks{tx, root{prefix: newPrefix(tx)}}
	s.write(0, value)
	return s
}

func roundDown(n, unit int) int { return n - n%unit }

// tailStart is the offset of the bytes in the header.
func (s *chunks) tailStart() int { return s.length - len(s.header) }

func (s *chunks) name(offset int) string {
	var buffer [8]byte
	binary.BigEndian.PutUint64(buffer[:], uint64(offset))
	return s.prefix + string(buffer[:])
}

func (s *chunks) offsetOf(chunk Element) int {
	return int(binary.BigEndian.Uint64([]byte(chunk.Name[len(s.prefix):])))
}

// overlapping returns, in order, the chunks that have any byte with from <= offset < to.
func (s *chunks) overlapping(from, to int) (found []Element) {
	if from >= min(to, s.tailStart()) {
		return nil
	}
	for chunk := range elements.Descend(s.tx, table.Span{From: s.prefix, To: s.name(to)}) {
		start := s.offsetOf(chunk)
		if start+chunk.Size > from {
			found = append(found, chunk)
		}
		if start <= from {
			break
		}
	}
	slices.Reverse(found)
	return found
}

var zeros [maxChunkBytes]byte

// pieces yields, in order, the bytes with from <= offset < to, given the chunks that overlap those.
func (s *chunks) pieces(from, to int, overlapping []Element) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		at := from
		// give yields the zeros up to start, and then what is wanted of the data that is there.
		give := func(start int, data []byte) bool {
			for at < min(start, to) {
				n := min(start-at, to-at, len(zeros))
				s.tx.CountRead(n)
				if at += n; !yield(zeros[:n]) {
					return false
				}
			}
			end := min(start+len(data), to)
			if at >= end {
				return true
			}
			data, at = data[at-start:end-start], end
			return yield(data)
		}
		for _, chunk := range overlapping {
			if !give(s.offsetOf(chunk), s.tx.Value(chunk)) {
				return
			}
		}
		give(s.tailStart(), s.header)
	}
}

// write stores data at an offset, and lengthens the string if need be. Data must not be modified afterwards.
func (s *chunks) write(offset int, data []byte) {
	end := offset + len(data)
	length := max(s.length, end)
	tailStart := roundDown(length, pageBytes)

	// The write is widened to whole pages.
	from, to := roundDown(offset, pageBytes), min(roundDown(end+pageBytes-1, pageBytes), length)
	switch was := s.tailStart(); {
	case from > was && len(s.header) > 0:
		s.put(was, slices.Concat(s.header, zeros[len(s.header):pageBytes]), pageBytes)
	case from <= was && roundDown(was, mergedBytes) < roundDown(tailStart, mergedBytes):
		from = min(from, roundDown(was, mergedBytes))
	}
	replaced := s.overlapping(from, to)
	if from < offset || end < to {
		pages := make([]byte, 0, to-from)
		for piece := range s.pieces(from, min(to, s.length), replaced) {
			pages = append(pages, piece...)
		}
		pages = pages[:to-from]
		copy(pages[offset-from:], data)
		data = pages
	}

	for _, chunk := range replaced {
		start := s.offsetOf(chunk)
		if start > from { // any other is overwritten by name
			elements.Delete(s.tx, chunk.Name)
		}
		if start < from {
			s.put(start, s.tx.Value(chunk)[:from-start], splitBytes)
		}
		if start+chunk.Size > to {
			s.put(to, s.tx.Value(chunk)[to-start:], splitBytes)
		}
	}
	if to == length {
		data, s.header, s.length = data[:tailStart-from], data[tailStart-from:], length
	}
	s.put(from, data, maxChunkBytes)
}

// put stores whole pages, in chunks as large as their offsets allow, up to a power of two.
func (s *chunks) put(offset int, pages []byte, largest int) {
	for len(pages) > 0 {
		size := 1 << min(bits.TrailingZeros(uint(offset|largest)), bits.Len(uint(len(pages)))-1)
		elements.Put(s.tx, s.name(offset), pages[:size], 0, op.Never)
		offset, pages = offset+size, pages[size:]
	}
}
