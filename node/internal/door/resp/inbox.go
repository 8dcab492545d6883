package resp

import (
	"bytes"
	"errors"
	"net"
	"os"
	"time"

	"folkmoot/node/internal/door/resp/request"
)

const (
	sipBytes  = 512
	gulpBytes = 256 << 10
)

// inbox is a client's input, with what has been read ahead of the reader.
type inbox struct {
	socket net.Conn
	ahead  bytes.Buffer
	err    error // that follows ahead
	busy   bool  // the last read left more behind, as far as can be told
}

func (in *inbox) held() int { return in.ahead.Len() }

// Read takes large gulps from a busy client, so that a deep pipeline shares few commits.
func (in *inbox) Read(p []byte) (n int, err error) {
	if in.held() == 0 && in.err == nil {
		if !in.busy {
			in.ahead = bytes.Buffer{}
			n, in.err = in.socket.Read(p)
			if in.busy = n == len(p); n > 0 {
				return n, nil // TLS gives the last bytes with their EOF, which must wait until they are answered
			}
		} else {
			in.err = in.fill(gulpBytes)
			in.busy = in.held() >= request.BufferBytes
		}
	}
	if in.held() == 0 {
		return 0, in.err
	}
	return in.ahead.Read(p)
}

// fill reads once, with room for at least size bytes.
func (in *inbox) fill(size int) error {
	in.ahead.Grow(size)
	room := in.ahead.AvailableBuffer()
	n, err := in.socket.Read(room[:min(cap(room), gulpBytes)])
	in.ahead.Write(room[:n])
	return err
}

// readAhead reads in the background until stop, before which the inbox must not be used.
// It calls lost if the client has gone, or has sent so much that its going would not be seen.
func (in *inbox) readAhead(limit int, lost func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for in.err == nil && in.held() < limit {
			err := in.fill(sipBytes)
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
