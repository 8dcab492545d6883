package resp

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// lingerTimeout is how long a connection that the server ends is still read from.
// Closing a socket with unread input would reset it, and lose the last reply.
const lingerTimeout = time.Second

// errEnded stops the reader when the server has chosen to end a connection.
var errEnded = errors.New("the connection was ended")

// profile is what others may learn of a connection. After changing it, call show.
type profile struct {
	who           op.Principal
	format        reply.Format
	db            int
	subscriptions redisproto.Subscriptions
	cache         *cache // nil unless it tracks keys
	redirect      int64  // the id of the connection that gets its invalidations, or 0

	stale, noEvict, noTouch bool

	name, libraryName, libraryVersion string
}

// session is what a connection's commands can change, and RESET puts back.
type session struct {
	profile
	silence
	transaction  *transaction // nil outside MULTI
	watching     watching
	tracking     tracking
	subscriberID []byte // nil until it first subscribes
	// admitted is set once the path has let this caller run something. It lifts the guest's limits.
	admitted bool
}

// activity is what a connection is doing, for any goroutine to read.
type activity struct {
	shown     atomic.Pointer[profile]
	lastRow   atomic.Pointer[op.Row]
	lastHeard atomic.Int64 // as a time.Duration since it was opened
	queued    atomic.Int64 // since MULTI, or -1
	watched   atomic.Int64 // keys
	blocked   atomic.Pointer[blockage]
	departed  chan struct{} // closed once it can run and receive nothing more
}

// conn is one client. Only its own goroutine may use it, apart from activity, out, kill and what never changes.
type conn struct {
	session
	activity
	server *Server
	socket net.Conn
	id     int64
	origin op.Origin
	opened time.Time

	ctx     context.Context
	kill    context.CancelFunc // cuts the connection off, from any goroutine
	unwatch func() bool
	// welcome ends when the connection is to take no more commands: it is dismissed, or the server is closing.
	welcome   context.Context
	unwelcome context.CancelCauseFunc

	seat    *share.Seat
	seated  bool
	account *share.Account
	pending share.Part // see weigh
	results share.Part // that are not yet in the outbox

	commands *request.Reader
	in       inbox
	out      *outbox

	queue      []op.Call // read, and not yet run
	queueBytes int
	workspace  *workspace // that the queue is in, or nil

	changes *subscriptionChanges // read, and not yet run; the queue is then empty
	backlog *backlog             // see precedence

	lastResultBytes int      // see borrowLargeRoom
	answers         []answer // the door's own, among the queue's
	replies         []byte   // not yet in the outbox
	ending          bool     // nothing more may run
}

func newConn(s *Server, socket net.Conn, id int64) *conn {
	c := &conn{
		server: s, socket: socket, id: id, opened: time.Now(),
		origin: op.Origin{Door: op.DoorRedis, Addr: addrPort(socket.RemoteAddr()).Addr()},
		in:     inbox{socket: socket},
	}
	c.session, c.departed = c.newSession(), make(chan struct{})
	c.show()
	c.queued.Store(-1)
	c.ctx, c.kill = context.WithCancel(s.running)
	c.welcome, c.unwelcome = context.WithCancelCause(s.accepting)
	c.account = s.memory.Open(func() { c.dismiss(share.ErrMemory) })
	c.pending.Account, c.results.Account, c.in.kept.Account = c.account, c.account, c.account
	c.out = newOutbox(socket, c.account, c.kill)
	context.AfterFunc(c.ctx, func() { share.Cut(socket) })
	c.unwatch = context.AfterFunc(c.welcome, c.in.interrupt)
	c.seat = s.seats.Enter(func() { c.dismiss(errMaxClients) })
	return c
}

func (c *conn) newSession() session {
	return session{profile: profile{who: c.origin.Anonymous(), format: reply.RESP2, libraryName: c.libraryName, libraryVersion: c.libraryVersion}}
}

// addrPort is zero, and so not loopback, for anything but TCP.
func addrPort(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	return tcp.AddrPort()
}

func (c *conn) serve() {
	defer c.close()
	if c.handshake() != nil {
		return
	}
	c.commands = request.NewReader(c, c.server.member.Limits, c.admit)
	var first [][]byte
	if !c.seated {
		var ok bool
		if first, ok = c.claimSeat(c.commands.Next); !ok {
			c.server.counts.Rejected.Add(1)
			c.turnAway(errMaxClients)
			return
		}
		c.sit()
	}
	c.server.clients.add(c)
	if first != nil {
		c.dispatch(first)
	}
	err := c.dispatchAll()
	c.runSubscriptionChanges()
	c.endBacklog()
	c.unsubscribeAll()
	c.stopTracking()
	c.server.clients.remove(c)
	close(c.departed)

	switch why := c.dismissal(); {
	case why != nil:
		c.turnAway(why)
	case errors.Is(err, request.ErrHTTP):
		c.server.httpWarning.Do(func() {
			c.server.log.Warn("closed a connection that sent HTTP to the Redis port: a client has the wrong address, or a web page is probing it", "from", c.origin.Addr)
		})
	case errors.Is(err, io.EOF), errors.Is(err, os.ErrDeadlineExceeded):
		c.out.await(0) // there is no unread input
	default:
		c.runQueue()
		if malformed, ok := errors.AsType[request.ProtocolError](err); ok {
			c.refuse(op.Invalid("%v", malformed))
		}
		c.sayGoodbye()
	}
}

func (c *conn) handshake() error {
	secure, ok := c.socket.(*tls.Conn)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.welcome, handshakeTimeout)
	defer cancel()
	err := secure.HandshakeContext(ctx)
	// Only an alert is logged, which has a fixed text. Other errors can quote what the client sent.
	if alert, ok := errors.AsType[*net.OpError](err); ok && (alert.Op == "remote error" || alert.Op == "local error") {
		c.server.tlsWarning.Do(func() {
			c.server.log.Warn("a Redis client broke off its TLS handshake; it may not trust this member's certificate, or know it by another name",
				"from", c.origin.Addr, "alert", alert.Err.Error())
		})
	}
	return err
}

// dispatchAll runs commands until there can be no more, and returns why.
func (c *conn) dispatchAll() error {
	for !c.ending {
		words, err := c.commands.Next()
		skipping := c.skipNext
		c.muted, c.skipNext = c.off || skipping, false
		if err == nil {
			c.dispatch(words)
		} else if refusal, ok := errors.AsType[*op.Error](err); ok {
			c.refuse(refusal)
		} else {
			return err
		}
		if skipping {
			c.runQueue()
			c.muted = c.off
		}
	}
	return errEnded
}

// Read feeds the reader. Before it waits for the client, it answers all that the client has sent.
func (c *conn) Read(p []byte) (int, error) {
	if c.backlog != nil {
		c.advanceBacklog(len(p))
	}
	if c.in.buffered() == 0 {
		c.runQueue()
		if c.flush(); cap(c.replies) >= share.Grain && (!c.in.busy || cap(c.replies) > 2*flushBytes) {
			c.replies = nil
		}
		// Others go first, so the client's next command has often arrived by the time it is read.
		runtime.Gosched()
	}
	if c.weigh(); c.ending || c.welcome.Err() != nil || c.account.Evicted() {
		return 0, errEnded
	}
	n, err := c.in.Read(p)
	c.lastHeard.Store(int64(time.Since(c.opened)))
	return n, err
}

// turnAway answers the first command that will not be run. It first lets go of all that it can.
func (c *conn) turnAway(why *op.Error) {
	c.runQueue()
	if c.write(redisproto.ErrorReply(why)); c.out.send(c.replies) > 0 {
		defer time.AfterFunc(lingerTimeout, c.kill).Stop()
	}
	c.endTransaction()
	c.commands, c.replies = nil, nil
	c.pending.Set(0)
	c.in.release()
	select {
	case c.server.turnedAway <- struct{}{}:
		c.sayGoodbye()
		<-c.server.turnedAway
	default:
		c.out.await(0)
	}
}

// sayGoodbye delivers the replies that are left, to a client that may still be sending.
func (c *conn) sayGoodbye() {
	c.out.send(c.replies)
	c.unwatch()
	_ = c.socket.SetReadDeadline(time.Time{}) // a dead socket fails the read too
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, c.socket) // however it ends
	}()
	c.out.await(0)
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok {
		_ = socket.CloseWrite() // the client may have gone
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(lingerTimeout))
	<-drained
}

func (c *conn) close() {
	c.unwatch()
	_ = c.socket.Close() // nothing is left to do with it
	c.kill()
	c.unwelcome(nil)
	c.out.close()
	c.account.Close()
	if c.seat.Leave(); c.seated {
		c.server.counts.Connected.Add(-1)
	}
}
