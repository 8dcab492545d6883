// Package wire is the encoding of what members log and send to each other: CBOR.
package wire

import (
	"math"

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
