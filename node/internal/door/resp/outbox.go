package resp

import (
	"bufio"
	"bytes"
	"net"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/door/share"
)

// A client that takes longer than writeTimeout over one piece of its replies is cut off.
const (
	writeTimeout = time.Minute
	pieceBytes   = 64 << 10
	// gatherBytes of short replies share one write.
	gatherBytes = 16 << 10
)

// outbox writes to a client in order, and never makes a sender wait. What the
// socket does not take at once is left to a goroutine. Any goroutine may send
// whole replies, and must itself stop when too much is unsent.
type outbox struct {
	socket   net.Conn
	writeNow func([]byte) int
	broken   func()

	mu      sync.Mutex
	posted  sync.Cond // wakes the goroutine
	sent    sync.Cond // wakes await
	backlog [][]byte
	unsent  int // the backlog, and what the writer has taken from it
	// The backlog keeps a part until all of it is written. Of those bytes, some are counted as
	// the client's, and some were there at the last weighOverdue.
	kept, seen int
	counted    share.Part

	started   bool
	writing   bool // the goroutine has been woken, and has not yet run out of work
	postponed bool // see postponeFlush
	closed    bool
	writer    sync.WaitGroup
}

// newOutbox calls broken if a write fails.
func newOutbox(socket net.Conn, account *share.Account, broken func()) *outbox {
	o := &outbox{socket: socket, writeNow: newImmediateWriter(socket), broken: broken, counted: share.Part{Account: account}}
	o.posted.L, o.sent.L = &o.mu, &o.mu
	return o
}

// send returns how many bytes are now unsent. It does not keep p.
func (o *outbox) send(p []byte) int { return o.deliver(p, true) }

// give is send for bytes that it may keep.
func (o *outbox) give(p []byte) int { return o.deliver(p, false) }

func (o *outbox) deliver(p []byte, borrowed bool) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0
	}
	rest := p
	if o.unsent == 0 && o.writeNow != nil {
		rest = p[o.writeNow(p):]
	}
	if len(rest) > 0 {
		if borrowed || len(rest) < len(p)/2 { // a short rest must not keep the whole alive
			rest = bytes.Clone(rest)
		}
		o.post(rest)
		o.wakeWriter()
		o.counted.Set(o.counted.Bytes() + len(rest))
	}
	return o.unsent
}

// share queues parts that it may keep. A few bytes wait for flush, so that they leave together.
// It queues nothing, and returns false, if more than limit is unsent.
func (o *outbox) share(limit int, parts ...[]byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unsent > limit {
		return false
	}
	if !o.closed {
		o.post(parts...)
	}
	if o.unsent > gatherBytes {
		o.wakeWriter()
	}
	return true
}

var gatherings = sync.Pool{New: func() any { return new([gatherBytes]byte) }}

// flush sends what share has queued. If direct is set and the goroutine is idle, a short backlog is written at once.
func (o *outbox) flush(direct bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.postponed {
		return
	}
	if direct && len(o.backlog) > 0 && !o.writing && !o.closed && o.writeNow != nil && o.unsent <= gatherBytes {
		room := gatherings.Get().(*[gatherBytes]byte)
		defer gatherings.Put(room)
		gathered := room[:0]
		for _, p := range o.backlog {
			gathered = append(gathered, p...)
		}
		clear(o.backlog)
		o.backlog, o.unsent = o.backlog[:0], 0
		o.letGo(len(gathered))
		if rest := gathered[o.writeNow(gathered):]; len(rest) > 0 {
			o.post(bytes.Clone(rest))
		}
		o.sent.Broadcast()
	}
	if len(o.backlog) > 0 {
		o.wakeWriter()
	}
}

// postponeFlush makes flush do nothing until resumeFlush.
func (o *outbox) postponeFlush() { o.update(func() { o.postponed = true }) }

func (o *outbox) resumeFlush() {
	o.update(func() { o.postponed = false })
	o.flush(true)
}

func (o *outbox) post(parts ...[]byte) {
	for _, p := range parts {
		o.backlog, o.unsent, o.kept = append(o.backlog, p), o.unsent+len(p), o.kept+len(p)
	}
}

// wakeWriter leaves the backlog to the goroutine.
func (o *outbox) wakeWriter() {
	if o.writing = true; !o.started && !o.closed {
		o.started = true
		o.writer.Go(o.drain)
	}
	o.posted.Signal()
}

// weighOverdue counts the shared parts that have waited since it was last called.
func (o *outbox) weighOverdue() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.counted.Set(max(o.counted.Bytes(), o.seen))
	o.seen = o.kept
}

func (o *outbox) forget(bytes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.letGo(bytes)
}

func (o *outbox) letGo(bytes int) {
	o.kept, o.seen = o.kept-bytes, max(o.seen-bytes, 0)
	o.counted.Set(max(o.counted.Bytes()-bytes, 0))
}

// waiting returns how many bytes are unsent.
func (o *outbox) waiting() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.unsent
}

// await returns once no more than that many bytes are unsent, or none can be sent.
func (o *outbox) await(unsent int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.unsent > unsent && !o.closed {
		o.sent.Wait()
	}
}

func (o *outbox) drain() {
	gathered := bufio.NewWriterSize(o, gatherBytes)
	for backlog := o.take(); backlog != nil; backlog = o.take() {
		written := 0
		for i, p := range backlog {
			_, _ = gathered.Write(p) // Flush returns the error again
			if backlog[i], written = nil, written+len(p); written >= pieceBytes || i == len(backlog)-1 {
				o.forget(written)
				written = 0
			}
		}
		if gathered.Flush() != nil {
			o.broken()
			o.update(func() { o.closed = true })
			return
		}
	}
}

// Write is for drain alone.
func (o *outbox) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, pieceBytes) {
		_ = o.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) // a dead socket fails the write too
		if _, err := o.socket.Write(piece); err != nil {
			return written, err
		}
		_ = o.socket.SetWriteDeadline(time.Time{})
		written += len(piece)
		o.update(func() { o.unsent -= len(piece) })
	}
	return written, nil
}

// take waits for a backlog. It returns nil once there can be none.
func (o *outbox) take() (backlog [][]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.backlog) == 0 {
		if o.writing = false; o.closed {
			return nil
		}
		o.posted.Wait()
	}
	o.writing = true
	backlog, o.backlog = o.backlog, nil
	return backlog
}

func (o *outbox) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.sent.Broadcast()
}

// close waits for the writer. Close the socket first.
func (o *outbox) close() {
	o.update(func() { o.closed = true })
	o.posted.Signal()
	o.writer.Wait()
}
