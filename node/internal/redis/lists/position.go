package lists

import (
	"encoding/binary"
	"math"
	"slices"

	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// position orders a list. A push opens the next cell, and takes its slot zero
// for good. An insertion takes a later slot in the cell of the item before it.
type position struct{ cell, slot uint64 }

const (
	firstCell = 1 << 63
	// stride is the step between the slots of a run of insertions, each beside the
	// last. Halving the gap every time would use it up in 64 steps.
	stride = 1 << 32
)

func (p position) name() string {
	name := binary.BigEndian.AppendUint64(make([]byte, 0, 16), p.cell)
	if p.slot > 0 {
		name = binary.BigEndian.AppendUint64(name, p.slot)
	}
	return string(name)
}

func positionOf(name string) position {
	var padded [16]byte
	copy(padded[:], name)
	return position{binary.BigEndian.Uint64(padded[:8]), binary.BigEndian.Uint64(padded[8:])}
}

// add pushes the values, one after another, at an end.
func (l list) add(at side, values ...[]byte) {
	cell := uint64(firstCell)
	if e, ok := l.end(at); ok {
		cell = positionOf(e.Name).cell
	}
	first := cell + 1
	if at == left {
		first = cell - uint64(len(values))
	}
	l.PutAll(len(values), func(yield func(keyspace.Part) bool) {
		for i, value := range values {
			if at == left {
				value = values[len(values)-1-i]
			}
			if !yield(keyspace.Part{Name: position{cell: first + uint64(i)}.name(), Value: value, Tag: checksum(value)}) {
				return
			}
		}
	})
}

// insert gives the value an index. The header remembers where the latest insertion went.
func (l list) insert(index int, value []byte) {
	if index == 0 {
		l.add(left, value)
		return
	}
	after, inside := l.at(int64(index))
	if !inside {
		l.add(right, value)
		return
	}
	before, _ := l.at(int64(index - 1))
	p, end := positionOf(before.Name), uint64(math.MaxUint64)
	if next := positionOf(after.Name); next.cell == p.cell {
		end = next.slot
	}
	switch half, latest := (end-p.slot)/2, string(l.Header); {
	case half == 0:
		p = l.makeRoomAfter(p)
	case latest == before.Name:
		p.slot += min(half, stride)
	case latest == after.Name:
		p.slot = end - min(half, stride)
	default:
		p.slot += half
	}
	l.set(p.name(), value)
	l.Header = []byte(p.name())
}

// makeRoomAfter spreads out the smallest aligned range of slots around p that
// is sparse enough, and returns a free position that follows p's item. A wider
// range must be sparser, so on average an insertion moves a logarithmic number of
// items (Bender and others, "Two simplified algorithms for maintaining order in a list").
func (l list) makeRoomAfter(p position) position {
	var (
		mask  uint64
		crowd table.Span
	)
	for bits := 8; bits <= 64; bits += 2 {
		mask = math.MaxUint64 >> (64 - bits)
		crowd = table.Span{From: position{p.cell, max(p.slot&^mask, 1)}.name(), To: position{p.cell, p.slot | mask}.name() + "\x00"}
		if uint64(l.Count(crowd)) < 1<<(bits/2) {
			break
		}
	}
	free := l.Count(table.Span{From: crowd.From, To: p.name() + "\x00"})
	moving := slices.Collect(l.Ascend(crowd))
	values := make([][]byte, len(moving))
	for i, e := range moving {
		values[i] = l.Value(e)
		l.Delete(e.Name)
	}
	step := mask / uint64(len(moving)+2)
	spread := func(i int) position { return position{p.cell, p.slot&^mask + step*uint64(i+1)} }
	for i, value := range values {
		if i >= free {
			i++
		}
		l.set(spread(i).name(), value)
	}
	return spread(free)
}
