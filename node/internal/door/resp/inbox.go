package resp

import (
	"bytes"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/door/share"
)

const (
	smallReadBytes = 512
	largeReadBytes = 256 << 10
	// largeReadWithin is how long the buffer for a large read is kept for a client that has gone quiet.
	largeReadWithin = 250 * time.Millisecond
)

var largeBuffers = sync.Pool{New: func() any { return new([largeReadBytes]byte) }}

// inbox is a client's input, with what has been read ahead of the reader.
type inbox struct {
	socket net.Conn
	ahead  bytes.Buffer
	large  *[largeReadBytes]byte // borrowed for ahead, or nil
	kept   share.Part
	err    error // that follows ahead
	busy   bool  // the last read left more behind, as far as can be told
}

func (in *inbox) buffered() int { return in.ahead.Len() }

// Read takes much at once from a busy client, so that a deep pipeline shares few commits.
func (in *inbox) Read(p []byte) (n int, err error) {
	if in.buffered() == 0 && in.err == nil {
		if !in.busy {
			in.release()
			n, in.err = in.socket.Read(p)
			if in.busy = n == len(p); n > 0 {
				return n, nil // TLS gives the last bytes with their EOF, which must wait until they are answered
			}
		} else {
			// This may undo an interrupt, so it returns, even with nothing, for the caller to look again.
			if in.ahead.Cap() == 0 {
				in.large = largeBuffers.Get().(*[largeReadBytes]byte)
				in.ahead = *bytes.NewBuffer(in.large[:0])
			}
			_ = in.socket.SetReadDeadline(time.Now().Add(largeReadWithin)) // a dead socket fails the read too
			if err := in.fill(largeReadBytes); !errors.Is(err, os.ErrDeadlineExceeded) {
				in.err = err
			}
			_ = in.socket.SetReadDeadline(time.Time{})
			in.busy = in.buffered() >= request.BufferBytes
		}
	}
	if in.buffered() == 0 {
		return 0, in.err
	}
	return in.ahead.Read(p)
}

// release lets go of the buffer, with whatever is in it.
func (in *inbox) release() {
	if in.large != nil {
		largeBuffers.Put(in.large)
	}
	in.ahead, in.large = bytes.Buffer{}, nil
	in.kept.Set(0)
}

// fill reads once, with room for at least size bytes.
func (in *inbox) fill(size int) error {
	in.ahead.Grow(size)
	in.kept.Set(in.ahead.Cap())
	room := in.ahead.AvailableBuffer()
	n, err := in.socket.Read(room[:min(cap(room), largeReadBytes)])
	in.ahead.Write(room[:n])
	return err
}

// readAhead reads in the background until stop, before which the inbox must not be used.
// It calls lost if the client has gone, or has sent so much that its going would not be seen.
func (in *inbox) readAhead(limit int, lost func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for in.err == nil && in.buffered() < limit && !in.kept.Account.Evicted() {
			err := in.fill(smallReadBytes)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				return
			}
			in.err = err
		}
		lost()
	}()
	return func() {
		in.interrupt()
		<-done
		_ = in.socket.SetReadDeadline(time.Time{}) // a dead socket fails the next read too
	}
}

// interrupt ends a read that is waiting. Any goroutine may call it.
func (in *inbox) interrupt() { _ = in.socket.SetReadDeadline(time.Unix(1, 0)) }
