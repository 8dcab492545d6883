package request

import "io"

// buffer is the input that has arrived and is not yet parsed. Unlike with bufio, the parser works on the bytes where they lie.
type buffer struct {
	in     io.Reader
	space  []byte
	unread []byte
	err    error // that follows unread
}

// need waits until at least size bytes are unread. size must be small.
func (b *buffer) need(size int) error {
	if len(b.unread) >= size {
		return nil
	}
	return b.fill(size)
}

func (b *buffer) fill(size int) error {
	kept := copy(b.space, b.unread)
	for kept < size && b.err == nil {
		var n int
		n, b.err = b.in.Read(b.space[kept:])
		kept += n
	}
	if b.unread = b.space[:kept]; kept < size {
		return b.err
	}
	return nil
}

// take returns up to size unread bytes, which are valid until the next call of need.
func (b *buffer) take(size int) (taken []byte) {
	size = min(size, len(b.unread))
	taken, b.unread = b.unread[:size], b.unread[size:]
	return taken
}

// skip passes over size bytes, as they arrive.
func (b *buffer) skip(size int) error {
	for ; size > 0; size -= len(b.take(size)) {
		if err := b.need(1); err != nil {
			return err
		}
	}
	return nil
}
