// Package codec has the encodings that several packages share: CBOR for what members
// store, log and send to each other, and JSON for bytes that may not be text.
package codec

import (
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

// The bytes come from members, and their size is bounded before they are made.
// Strings may hold any bytes, as Redis keys do.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32}.DecMode()

// Encode encodes a value of a type that CBOR can hold.
func Encode(value any) []byte {
	data, err := cbor.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode reverses Encode.
func Decode(data []byte, into any) error { return decoder.Unmarshal(data, into) }

// Bytes is a byte string that Decode does not copy. So the encoded data must stay as it is.
type Bytes []byte

// UnmarshalCBOR implements cbor.Unmarshaler. It is given one item that is well formed.
func (b *Bytes) UnmarshalCBOR(item []byte) error {
	const oneByteLength, eightByteLength = 0x58, 0x5b // each is followed by the length
	if item[0] < oneByteLength || item[0] > eightByteLength {
		return decoder.Unmarshal(item, (*[]byte)(b))
	}
	*b = slices.Clip(item[1+1<<(item[0]-oneByteLength):])
	return nil
}
