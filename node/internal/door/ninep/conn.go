package ninep

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"9fans.net/go/plan9"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
)

const (
	minMessageBytes = 1 << 10
	maxMessageBytes = 128 << 10
	maxBlocked      = 4096 // reads of one connection
	maxBusy         = 32   // other requests of one connection; the rest wait unread
	attachWithin    = 30 * time.Second
	sendWithin      = 30 * time.Second
	excessWithin    = time.Second // to attach, for a connection past the limit
	requestBytes    = 16 << 10    // about what a request's goroutine takes
)

type conn struct {
	*Server
	socket   net.Conn
	from     op.Origin
	seat     *share.Seat
	account  *share.Account
	size     uint32      // of a message; zero until the version is agreed
	linux    atomic.Bool // the client seems to be Linux's, which takes only errors that it knows
	busy     chan struct{}
	handlers sync.WaitGroup

	sending   sync.Mutex
	out       *bufio.Writer
	gathering atomic.Bool // see sendTogether

	mu       sync.Mutex
	requests map[uint16]*request
	answered time.Duration // when the last request ended, by Server.elapsed
	// last is the latest request on each fid that later ones wait for, so that writes keep their order.
	last  map[uint32]*request
	fids  map[uint32]*fid
	trees map[op.Principal]*files.Tree
}

type request struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func newConn(s *Server, socket net.Conn, from op.Origin) *conn {
	c := &conn{
		Server: s, socket: socket, out: bufio.NewWriter(socket), from: from, busy: make(chan struct{}, maxBusy), answered: s.elapsed(),
		requests: map[uint16]*request{}, last: map[uint32]*request{}, fids: map[uint32]*fid{}, trees: map[op.Principal]*files.Tree{},
	}
	c.seat, c.account = s.seats.Enter(c.cut), s.memory.Open(c.cut)
	return c
}

func (c *conn) cut() { share.Cut(c.socket) }

func (c *conn) serve(in *bufio.Reader) {
	defer c.account.Close()
	defer c.reset()
	defer c.seat.Leave()
	defer func() { _ = c.socket.Close() }()
	defer context.AfterFunc(c.life, func() { _ = c.socket.Close() })()
	within := attachWithin
	if !c.seat.Seated() {
		within = excessWithin
	}
	_ = c.socket.SetDeadline(time.Now().Add(within))
	for {
		t, err := c.receive(in, max(c.size, minMessageBytes))
		switch {
		case err != nil || c.signedOut() || c.account.Evicted():
			return
		case t.Type == plan9.Tversion:
			c.reset()
			c.send(t, c.version(t), nil)
		case c.size == 0:
			c.send(t, nil, op.Invalid("send Tversion first, for 9P2000 with an msize of at least %d", minMessageBytes))
		default:
			c.begin(t)
		}
	}
}

// receive looks at a message's length first, since the codec allocates whatever is claimed.
func (c *conn) receive(in *bufio.Reader, limit uint32) (*plan9.Fcall, error) {
	length, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(length)
	if size > limit {
		return nil, errors.New("the message is longer than was agreed")
	}
	c.account.Add(int(size))
	defer c.account.Add(-int(size))
	return plan9.ReadFcall(in)
}

func (c *conn) version(t *plan9.Fcall) *plan9.Fcall {
	base, dialect, _ := strings.Cut(t.Version, ".")
	c.linux.Store(dialect == "L" || dialect == "u")
	if base != plan9.VERSION9P || t.Msize < minMessageBytes {
		c.size = 0
		return &plan9.Fcall{Version: "unknown", Msize: min(t.Msize, maxMessageBytes)}
	}
	c.size = min(t.Msize, maxMessageBytes)
	return &plan9.Fcall{Version: plan9.VERSION9P, Msize: c.size}
}

// reset ends all that is running or open, and saves nothing: half a prompt is not what its writer meant.
func (c *conn) reset() {
	c.mu.Lock()
	for _, r := range c.requests {
		r.cancel()
	}
	c.mu.Unlock()
	c.handlers.Wait()
	for _, tree := range c.trees {
		tree.Close()
	}
	clear(c.trees)
	for number := range c.fids {
		c.replace(number, nil)
	}
}

// begin runs a request beside the others.
func (c *conn) begin(t *plan9.Fcall) {
	ctx, cancel := context.WithCancel(c.life)
	r := &request{cancel, make(chan struct{})}
	after, blocks, err := c.enrol(t, r)
	if err != nil {
		cancel()
		c.send(t, nil, err)
		return
	}
	if !blocks {
		c.busy <- struct{}{}
	}
	held := requestBytes + len(t.Data)
	if t.Type == plan9.Tread && !blocks {
		held += int(min(t.Count, c.size))
	}
	c.account.Add(held)
	c.handlers.Go(func() {
		defer c.account.Add(-held)
		defer cancel()
		defer close(r.done)
		if !blocks {
			defer func() { <-c.busy }()
		}
		if after != nil {
			<-after.done
		}
		answer, err := c.handle(ctx, t)
		c.finish(t, r, answer, err, errors.Is(err, context.Canceled))
		if blocks {
			c.sendTogether()
		} else {
			c.sendBuffered()
		}
	})
}

// enrol returns the request that this one must wait for, if any, and whether it may block.
func (c *conn) enrol(t *plan9.Fcall, r *request) (after *request, blocks bool, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.fids[t.Fid]; f != nil && t.Type == plan9.Tread {
		blocks = f.node().Blocks
	}
	switch {
	case c.requests[t.Tag] != nil:
		return nil, false, op.Invalid("the tag %d is in use", t.Tag)
	case blocks && len(c.requests) >= maxBlocked:
		return nil, false, op.TooLarge("%d reads wait on this connection, which is the limit; open another", maxBlocked)
	case t.Type == plan9.Tflush:
		if after = c.requests[t.Oldtag]; after != nil {
			after.cancel()
		}
	case blocks:
		after = c.last[t.Fid]
	default:
		after, c.last[t.Fid] = c.last[t.Fid], r
	}
	c.requests[t.Tag] = r
	return after, blocks, nil
}

// finish frees the tag and answers in one step, so that neither a new use of the tag nor the answer to a flush can overtake it.
func (c *conn) finish(t *plan9.Fcall, r *request, answer *plan9.Fcall, err error, flushed bool) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.mu.Lock()
	delete(c.requests, t.Tag)
	c.answered = c.elapsed()
	if c.last[t.Fid] == r {
		delete(c.last, t.Fid)
	}
	c.mu.Unlock()
	if !flushed {
		c.write(t, answer, err)
	}
}

func (c *conn) send(t, answer *plan9.Fcall, err error) {
	c.sending.Lock()
	c.write(t, answer, err)
	c.sending.Unlock()
	c.sendBuffered()
}

// sendTogether is sendBuffered for the answer to a read that waited. One change may wake hundreds of
// those, so the first lets the others add their answers, and sends them all with one system call.
func (c *conn) sendTogether() {
	if !c.gathering.Swap(true) {
		runtime.Gosched()
		c.gathering.Store(false)
		c.sendBuffered()
	}
}

func (c *conn) sendBuffered() {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.out.Flush() != nil {
		_ = c.socket.Close()
	}
}

// write adds an answer to the buffer. Call it with c.sending locked.
func (c *conn) write(t, answer *plan9.Fcall, err error) {
	if err != nil {
		answer = &plan9.Fcall{Type: plan9.Rerror, Ename: c.errorText(err)}
	} else {
		answer.Type = t.Type + 1
	}
	answer.Tag = t.Tag
	_ = c.socket.SetWriteDeadline(time.Now().Add(sendWithin))
	if plan9.WriteFcall(c.out, answer) != nil {
		_ = c.socket.Close()
	}
}

// signedOut reports whether the hipaa profile ends the connection. One with a read that waits is not idle.
func (c *conn) signedOut() bool {
	if !c.path.Member().Hipaa.Load() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.requests) == 0 && c.elapsed()-c.answered >= op.HipaaIdle
}
