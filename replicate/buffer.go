package replicate

import "sync"

const maxKeptAppendBytes = 2 << 20

// buffer holds sealed entries on their way to the disk. It can be reused, because neither log store keeps what it is given.
type buffer []byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func borrowBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) giveBack() {
	if *b = (*b)[:0]; cap(*b) <= maxKeptAppendBytes {
		buffers.Put(b)
	}
}
