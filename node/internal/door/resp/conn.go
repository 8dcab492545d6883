package resp

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/reply"
)

// lingerTimeout is how long a connection that the server ends is still read from.
// Closing a socket with unread input would reset it, and lose the last reply.
const lingerTimeout = time.Second

// errEnded stops the reader when the server has chosen to end a connection.
var errEnded = errors.New("the connection was ended")

// session is what a connection's commands can change, and RESET puts back.
type session struct {
	who    op.Principal
	format reply.Format
	db     int
	stale  bool
	name   string

	transaction *transaction // nil outside MULTI
	watching    watching

	// admitted is set once the path has let this caller run something. It lifts the guest's limits.
	admitted bool
}

// conn is one client. Only its own goroutine may use it, apart from out and kill.
type conn struct {
	session
	server *Server
	socket net.Conn
	id     int64
	origin op.Origin
	opened time.Time

	libraryName, libraryVersion string

	ctx     context.Context
	kill    context.CancelFunc // cuts the connection off, from any goroutine
	unwatch func() bool

	in  inbox
	out *outbox

	queue      []op.Call // read, and not yet run
	queueBytes int
	answers    []answer // the door's own, among the queue's
	replies    []byte   // not yet in the outbox
	ending     bool     // nothing more may run
}

func newConn(s *Server, socket net.Conn, id int64) *conn {
	c := &conn{
		server: s, socket: socket, id: id, opened: time.Now(),
		origin: op.Origin{Door: op.DoorRedis, Addr: addrPort(socket.RemoteAddr()).Addr()},
		in:     inbox{socket: socket},
	}
	c.session = c.newSession()
	c.ctx, c.kill = context.WithCancel(s.running)
	c.out = newOutbox(socket, c.kill)
	context.AfterFunc(c.ctx, func() { cut(socket) })
	c.unwatch = context.AfterFunc(s.accepting, c.in.interrupt)
	return c
}

func (c *conn) newSession() session { return session{who: c.origin.Anonymous(), format: reply.RESP2} }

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
	switch err := c.dispatchAll(); {
	case errors.Is(err, errHTTP):
		c.server.httpWarning.Do(func() {
			c.server.log.Warn("closed a connection that sent HTTP to the Redis port: a client has the wrong address, or a web page is probing it", "from", c.origin.Addr)
		})
	case errors.Is(err, io.EOF), errors.Is(err, os.ErrDeadlineExceeded):
		c.out.await(0) // there is no unread input
	default:
		c.runQueue()
		if malformed, ok := errors.AsType[protocolError](err); ok {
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
	ctx, cancel := context.WithTimeout(c.server.accepting, handshakeTimeout)
	defer cancel()
	return secure.HandshakeContext(ctx)
}

// dispatchAll runs commands until there can be no more, and returns why.
func (c *conn) dispatchAll() error {
	commands := newReader(c, c.server.member.Limits, c.admit)
	for !c.ending {
		words, err := commands.next()
		if err == nil {
			c.dispatch(words)
		} else if refusal, ok := errors.AsType[*op.Error](err); ok {
			c.refuse(refusal)
		} else {
			return err
		}
	}
	return errEnded
}

// Read feeds the reader. Before it waits for the client, it answers all that the client has sent.
func (c *conn) Read(p []byte) (int, error) {
	if c.in.held() == 0 {
		c.runQueue()
		c.flush()
	}
	if c.ending || c.server.accepting.Err() != nil {
		return 0, errEnded
	}
	return c.in.Read(p)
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
	c.out.close()
}
