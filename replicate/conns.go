package replicate

import (
	"net"
	"sync"
	"time"
)

// memberConn is a TLS connection whose other end has proved who it is.
type memberConn struct {
	net.Conn
	socket   net.Conn
	id       string
	protocol string

	set         *connSet
	closeOnce   sync.Once
	closed      chan struct{}
	unwelcomeAt time.Time // guarded by the set's lock
}

// Close skips TLS's goodbye, which can block on a dead peer. Both protocols
// frame their own messages.
func (c *memberConn) Close() error {
	c.closeOnce.Do(func() {
		c.set.mu.Lock()
		delete(c.set.open, c)
		c.set.mu.Unlock()
		close(c.closed)
	})
	return c.socket.Close()
}

// connSet is every open connection to or from a member, so that they can be cut.
type connSet struct {
	mu      sync.Mutex
	open    map[*memberConn]struct{}
	stopped bool
}

func (s *connSet) add(secure, socket net.Conn, id, protocol string) *memberConn {
	c := &memberConn{Conn: secure, socket: socket, id: id, protocol: protocol, set: s, closed: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[*memberConn]struct{}{}
	}
	s.open[c] = struct{}{}
	if s.stopped {
		_ = socket.Close()
	}
	return c
}

// cut breaks connections under their users, who then close them.
func (s *connSet) cut(doomed func(*memberConn) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		if doomed(c) {
			_ = c.socket.Close()
			delete(s.open, c)
		}
	}
}

func (s *connSet) cutAll() {
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	s.cut(func(*memberConn) bool { return true })
}

// connQueue is a listener fed with connections that are already admitted.
type connQueue struct {
	addr      memberAddr
	conns     chan net.Conn
	closeOnce sync.Once
	closed    chan struct{}
}

func newConnQueue(id string) *connQueue {
	return &connQueue{addr: memberAddr(id), conns: make(chan net.Conn), closed: make(chan struct{})}
}

// serve hands c to whoever accepts, and waits until they have done with it.
func (q *connQueue) serve(c *memberConn) {
	select {
	case q.conns <- c:
		<-c.closed
	case <-q.closed:
		_ = c.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case c := <-q.conns:
		return c, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error {
	q.closeOnce.Do(func() { close(q.closed) })
	return nil
}

func (q *connQueue) Addr() net.Addr { return q.addr }

// memberAddr is a member's id, which is the only address Raft's transport
// sees. Votes are recorded by address, and real ones may change.
type memberAddr string

func (memberAddr) Network() string  { return "member" }
func (a memberAddr) String() string { return string(a) }
