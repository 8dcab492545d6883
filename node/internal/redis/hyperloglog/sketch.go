package hyperloglog

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	indexBits     = 14
	registerCount = 1 << indexBits
	patternBits   = 64 - indexBits
)

// sketch is a HyperLogLog being worked on. An element's hash picks a register,
// which keeps the highest position that the first one bit has had in the rest of such a hash.
type sketch struct {
	registers [registerCount]uint8
	dense     bool // it came from a dense value, and so stays one
}

// add reports whether the element changed the sketch.
func (s *sketch) add(element []byte) bool {
	register, position := place(element)
	if position <= s.registers[register] {
		return false
	}
	s.registers[register] = position
	return true
}

// place returns an element's register, and the least that this must hold once the element has been added.
func place(element []byte) (register int, position uint8) {
	hash := murmur64A(element)
	return int(hash % registerCount), uint8(bits.TrailingZeros64(hash>>indexBits|1<<patternBits) + 1)
}

// murmur64A is Appleby's MurmurHash64A, with Redis's seed.
func murmur64A(data []byte) uint64 {
	const seed, multiplier, shift = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	hash := seed ^ uint64(len(data))*multiplier
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data) * multiplier
		hash = (hash ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(data) > 0 {
		var tail [8]byte
		copy(tail[:], data)
		hash = (hash ^ binary.LittleEndian.Uint64(tail[:])) * multiplier
	}
	hash = (hash ^ hash>>shift) * multiplier
	return hash ^ hash>>shift
}

// estimate is the improved estimator of Ertl's "New cardinality estimation algorithms for HyperLogLog sketches".
func (s *sketch) estimate() int64 {
	const m, alpha = registerCount, 1 / (2 * math.Ln2)
	var histogram [1 << registerBits]int
	for _, value := range &s.registers {
		histogram[value]++
	}
	z := m * tau(1-float64(histogram[patternBits+1])/m)
	for value := patternBits; value >= 1; value-- {
		z = (z + float64(histogram[value])) / 2
	}
	z += m * sigma(float64(histogram[0])/m)
	if n := math.Round(alpha * m * m / z); n < math.MaxInt64 {
		return int64(n)
	}
	return math.MaxInt64 // only a value made by hand is this full
}

// sigma corrects for registers that are still empty.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	sum := x
	for weight, before := 1.0, -1.0; sum != before; weight *= 2 {
		x *= x
		before, sum = sum, sum+x*weight
	}
	return sum
}

// tau corrects for registers that are full.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	sum := 1 - x
	for weight, before := 0.5, -1.0; sum != before; weight /= 2 {
		x = math.Sqrt(x)
		before, sum = sum, sum-(1-x)*(1-x)*weight
	}
	return sum / 3
}
