package httpapi

import (
	"context"
	"net"
	"net/http"
	"sync"

	"folkmoot/node/internal/door/share"
)

// listener bounds the open connections. It does not wrap them, as net/http must see a *tls.Conn.
type listener struct {
	net.Listener
	limit int
	seats *share.Seats

	mu   sync.Mutex
	open map[net.Conn]*connection
}

type connection struct {
	net.Conn
	seat *share.Seat
	used bool // the listener's lock guards it
}

type connectionKey struct{}

func newListener(l net.Listener, limit int) *listener {
	return &listener{Listener: l, limit: limit, seats: share.NewSeats(limit), open: map[net.Conn]*connection{}}
}

// admit gives a new connection its place, for its requests to find.
func (l *listener) admit(ctx context.Context, conn net.Conn) context.Context {
	c := &connection{Conn: conn}
	c.seat = l.seats.Enter(c.cut)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[conn] = c
	return context.WithValue(ctx, connectionKey{}, c)
}

func connectionOf(r *http.Request) *connection {
	return r.Context().Value(connectionKey{}).(*connection)
}

func (c *connection) cut() { share.Cut(c.Conn) }

func (l *listener) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch c := l.open[conn]; state {
	case http.StateActive:
		c.used = true
	case http.StateClosed, http.StateHijacked:
		c.seat.Leave()
		delete(l.open, conn)
	}
}

// closeUnused closes the connections that have yet to make a request, for which Shutdown would wait.
func (l *listener) closeUnused() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.open {
		if !c.used {
			c.cut()
		}
	}
}

// Connections counts those that are open.
func (s *Server) Connections() int {
	s.listener.mu.Lock()
	defer s.listener.mu.Unlock()
	return len(s.listener.open)
}
