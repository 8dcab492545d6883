package search

import (
	"maps"
	"math"
	"math/bits"
	"slices"
)

// vector has length 1, in units of 1/vectorUnit.
type vector []int16

const vectorUnit = math.MaxInt16

// cosine is rounded to the four places that the units allow.
func (v vector) cosine(other vector) float64 {
	var dot int32 // no part of the sum is greater than the product of the lengths
	for ; len(v) >= 4 && len(other) >= 4; v, other = v[4:], other[4:] {
		dot += int32(v[0])*int32(other[0]) + int32(v[1])*int32(other[1]) + int32(v[2])*int32(other[2]) + int32(v[3])*int32(other[3])
	}
	for i := range v {
		dot += int32(v[i]) * int32(other[i])
	}
	return max(-1, min(1, round(float64(dot)/(vectorUnit*vectorUnit), 1e4)))
}

// round goes by way of an integer, which has no negative zero.
func round(n, scale float64) float64 { return float64(int64(math.Round(n*scale))) / scale }

// sketch is the signs of a vector after a fixed random rotation. The share of
// bits in which two differ estimates the angle between them, divided by π.
type sketch [sketchBits / 64]uint64

const sketchBits = 512

func (s *sketch) distance(o *sketch) int {
	return bits.OnesCount64(s[0]^o[0]) + bits.OnesCount64(s[1]^o[1]) + bits.OnesCount64(s[2]^o[2]) + bits.OnesCount64(s[3]^o[3]) +
		bits.OnesCount64(s[4]^o[4]) + bits.OnesCount64(s[5]^o[5]) + bits.OnesCount64(s[6]^o[6]) + bits.OnesCount64(s[7]^o[7])
}

func (s *sketch) head() signature { return signature{s[0], s[1]} }

// embed returns a nil vector for an embedding that has no direction.
func embed(embedding []float64) (v vector, s sketch) {
	var largest, squares float64
	for _, n := range embedding {
		largest = max(largest, math.Abs(n))
	}
	if largest == 0 {
		return nil, s
	}
	for _, n := range embedding {
		squares += (n / largest) * (n / largest) // n*n could overflow
	}
	v, scale := make(vector, len(embedding)), vectorUnit/math.Sqrt(squares)
	turned := make([]int64, max(sketchBits, 1<<bits.Len(uint(len(v)-1))))
	for i, n := range embedding {
		v[i] = int16(math.Round(n / largest * scale))
		turned[i] = int64(v[i])
	}
	rotate(turned, 1)
	rotate(turned, 2) // once leaves a short or sparse vector too regular
	for i, n := range turned[:sketchBits] {
		s[i/64] |= uint64(n) >> 63 << (i % 64)
	}
	return v, s
}

// rotate flips signs at random and applies the Walsh–Hadamard transform. The length is a power of two.
func rotate(v []int64, seed uint64) {
	for i := range v {
		v[i] *= int64(mix(seed<<32|uint64(i))&2) - 1
	}
	for half := 1; half < len(v); half *= 2 {
		for start := 0; start < len(v); start += 2 * half {
			for i := start; i < start+half; i++ {
				v[i], v[i+half] = v[i]+v[i+half], v[i]-v[i+half]
			}
		}
	}
}

// mix scatters the bits of a number, alike on every member.
func mix(n uint64) uint64 {
	high, low := bits.Mul64(n^0x9e3779b97f4a7c15, 0xd1342543de82ef95)
	high, low = bits.Mul64(high^low, 0xaf251af3b0f025b5)
	return high ^ low
}

// vectors keeps the sketches side by side, by slot, to be scanned.
type vectors struct {
	sketches []sketch
	heads    []signature // the start of each sketch, which is enough to rule out a twin
	sizes    []int32
	counts   map[int]int // by size
}

func (v *vectors) add(slot uint32, size int, s sketch) {
	if size == 0 {
		return
	}
	for int(slot) >= len(v.sizes) {
		v.sketches, v.heads, v.sizes = append(v.sketches, sketch{}), append(v.heads, signature{}), append(v.sizes, 0)
	}
	if v.counts == nil {
		v.counts = map[int]int{}
	}
	v.sketches[slot], v.heads[slot], v.sizes[slot] = s, s.head(), int32(size)
	v.counts[size]++
}

func (v *vectors) remove(slot uint32, size int) {
	if size == 0 {
		return
	}
	v.sketches[slot], v.heads[slot], v.sizes[slot] = sketch{}, signature{}, 0
	if v.counts[size]--; v.counts[size] == 0 {
		delete(v.counts, size)
	}
}

// EmbeddingSizes returns the sizes that documents have, in order, but for those hidden.
func (x *Index) EmbeddingSizes(hidden ...string) []int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	counts := maps.Clone(x.vectors.counts)
	for _, slot := range x.exclude(hidden).slots {
		size := len(x.contents[slot].vector)
		if counts[size] > 1 {
			counts[size]--
		} else {
			delete(counts, size)
		}
	}
	return slices.Sorted(maps.Keys(counts))
}

// shortlist keeps the slots that were offered at the least distances.
type shortlist struct {
	size       int
	bound      int // only a distance below it may be offered
	held       int // below the bound
	byDistance [][]uint32
}

func newShortlist(size, maxDistance int) *shortlist {
	return &shortlist{size: size, bound: maxDistance + 1, byDistance: make([][]uint32, maxDistance+1)}
}

func (s *shortlist) offer(slot, distance int) {
	s.byDistance[distance] = append(s.byDistance[distance], uint32(slot))
	for s.held++; s.held >= s.size; s.held -= len(s.byDistance[s.bound]) {
		s.bound--
	}
}

func (s *shortlist) slots() []uint32 {
	all := slices.Concat(s.byDistance[:min(s.bound+1, len(s.byDistance))]...)
	return all[:min(len(all), s.size)]
}
