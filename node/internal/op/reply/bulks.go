package reply

import "slices"

type (
	// Bulks is an Array of Bulk that takes no allocation for each.
	Bulks [][]byte
	// Joined is one Bulk that is held in pieces.
	Joined [][]byte
)

// framingBytes is room for the line before a bulk string, and the break after it.
const framingBytes = 16

// AppendTo implements Reply.
func (r Bulks) AppendTo(dst []byte, _ Format) []byte {
	dst = AppendArrayStart(slices.Grow(dst, totalBytes(r)+framingBytes*(1+len(r))), len(r))
	for _, item := range r {
		dst = appendBulk(dst, '$', item)
	}
	return dst
}

// AppendTo implements Reply.
func (r Joined) AppendTo(dst []byte, _ Format) []byte {
	size := totalBytes(r)
	dst = appendNumber(slices.Grow(dst, size+framingBytes), '$', int64(size))
	for _, piece := range r {
		dst = append(dst, piece...)
	}
	return append(dst, '\r', '\n')
}

// AppendArrayStart begins an Array, for a Reply that then appends so many items itself.
func AppendArrayStart(dst []byte, items int) []byte { return appendNumber(dst, '*', int64(items)) }

func totalBytes(all [][]byte) (n int) {
	for _, data := range all {
		n += len(data)
	}
	return n
}
