package vector

import (
	"encoding/binary"
	"math"
)

// Numbers is an embedding in a record. It is a list in JSON, and four bytes a number in the store, which are far quicker to decode.
type Numbers []float32

// MarshalBinary implements encoding.BinaryMarshaler.
func (n Numbers) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, []float32(n))
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (n *Numbers) UnmarshalBinary(stored []byte) error {
	*n = Decode(stored)
	return nil
}

// Decode reverses Numbers.MarshalBinary.
func Decode(stored []byte) Numbers {
	n := make(Numbers, len(stored)/4)
	for i := range n {
		n[i] = math.Float32frombits(binary.LittleEndian.Uint32(stored[4*i:]))
	}
	return n
}
