package codec

import (
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf16"
)

// IsUTF16 reports whether data is text in UTF-16, as Windows saves it, and not UTF-8 or a random key.
// Random bytes often decode to printable characters, so it also asks for a byte order mark, a final
// line break, or mostly letters of the alphabets below U+0900, whose high bytes no UTF-8 text has.
func IsUTF16(data []byte) bool {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		units, alphabetic := make([]uint16, len(data)/2), 0
		for i := range units {
			if units[i] = order.Uint16(data[2*i:]); units[i] < 0x900 {
				alphabetic++
			}
		}
		if len(units) == 0 || slices.ContainsFunc(utf16.Decode(units), isUnprintable) {
			continue
		}
		if units[0] == '\ufeff' || units[len(units)-1] == '\n' || 2*alphabetic > len(units) {
			return true
		}
	}
	return false
}

func isUnprintable(r rune) bool {
	return r == unicode.ReplacementChar || !unicode.IsGraphic(r) && !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r)
}
