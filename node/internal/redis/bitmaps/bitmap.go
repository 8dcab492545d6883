package bitmaps

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/redis/keyspace"
)

// bitmap is a key's string, followed by as many zeros as a reader wants. It reads only the
// windows that a command looks at, and keeps changes until save, so that each is written once.
type bitmap struct {
	key     *keyspace.Key
	windows map[int]*window // by start
	latest  *window
	whole   []byte // the string, once it is cheaper to have read it all
}

const windowBytes = 64

// window is the bytes from an offset, as they are stored and as the command has made them.
type window struct {
	start    int
	was, now [windowBytes]byte
}

func open(key *keyspace.Key) *bitmap { return &bitmap{key: key, windows: map[int]*window{}} }

// byteOf returns the byte that has the bit at an offset.
func (b *bitmap) byteOf(offset int64) *byte {
	at := int(offset / 8)
	start := at - at%windowBytes
	if b.latest == nil || b.latest.start != start {
		b.latest = b.window(start)
	}
	return &b.latest.now[at-start]
}

func (b *bitmap) window(start int) *window {
	if w := b.windows[start]; w != nil {
		return w
	}
	if b.whole == nil && (!b.key.IsChunked() || len(b.windows) > keyspace.ManyPlaces) {
		b.whole = b.key.Value()
	}
	w := &window{start: start}
	if b.whole != nil {
		copy(w.was[:], b.whole[min(start, len(b.whole)):])
	} else {
		filled := 0
		for piece := range b.key.Pieces(start, start+windowBytes) {
			filled += copy(w.was[filled:], piece)
		}
	}
	w.now, b.windows[start] = w.was, w
	return w
}

func (b *bitmap) bit(offset int64) byte { return *b.byteOf(offset) >> (7 - offset%8) & 1 }

func (b *bitmap) setBit(offset int64, bit byte) {
	at, shift := b.byteOf(offset), 7-offset%8
	*at = *at&^(1<<shift) | bit<<shift
}

// save stores the changes, if there are any, and makes the string reach at least to the bit at last.
func (b *bitmap) save(last int64) error {
	var patches []keyspace.Patch
	had := b.key.Size()
	size := max(had, int(last/8)+1)
	if size > had {
		patches = append(patches, keyspace.Patch{Offset: size})
	}
	for _, w := range b.windows {
		if w.now != w.was {
			patches = append(patches, keyspace.Patch{Offset: w.start, Data: w.now[:min(windowBytes, size-w.start)]})
		}
	}
	if len(patches) == 0 {
		return nil
	}
	slices.SortFunc(patches, func(a, b keyspace.Patch) int { return cmp.Compare(a.Offset, b.Offset) })
	return b.key.Patch("setbit", patches...)
}
