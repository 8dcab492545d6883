// Package ninep serves the file tree in 9P2000, on a port of its own or through the HTTP door.
//
// It uses only the codec of 9fans.net/go, whose server answers a clunk before the
// file hears of it. Here a prompt is submitted on close, and the answer must say how that went.
package ninep

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// Server is the door. Its connections share what a caller has seen of agents' states.
type Server struct {
	path    op.Path
	credits *files.Credits
	budget  files.Budget
	budgets sync.Map // the parts of it, by author
	seats   *share.Seats
	memory  *share.Memory
	elapsed func() time.Duration

	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex // guards open, and the start of what running counts
	open    map[*conn]bool
	running sync.WaitGroup
}

// New makes the door, which must be closed. elapsed is a monotonic clock.
func New(path op.Path, now func() time.Time, elapsed func() time.Duration) *Server {
	s := &Server{path: path, credits: files.NewCredits(now), elapsed: elapsed, open: map[*conn]bool{}}
	s.seats, s.memory = share.NewSeats(path.Member().Limits.Connections), share.MemoryOf(path.Member())
	s.life, s.end = context.WithCancel(context.Background())
	s.running.Go(s.closeIdle)
	return s
}

// Listen answers on l until Close. It returns at once.
func (s *Server) Listen(l net.Listener) {
	context.AfterFunc(s.life, func() { _ = l.Close() })
	s.running.Go(func() {
		for {
			socket, err := l.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(50 * time.Millisecond) // out of descriptors, most likely
				continue
			}
			address, _ := netip.ParseAddrPort(socket.RemoteAddr().String())
			s.start(socket, bufio.NewReader(socket), op.Origin{Door: op.DoorFiles, Addr: address.Addr()})
		}
	})
}

// Protocol is what a request's Upgrade header names.
const Protocol = "9p"

// ServeHTTP turns an HTTP connection into a 9P one.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || !strings.EqualFold(r.Header.Get("Upgrade"), Protocol) {
		httpapi.Refuse(w, op.Invalid("this is the file tree in 9P2000; send GET with `Upgrade: %s`, or use `folkmoot 9p`", Protocol))
		return
	}
	socket, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		httpapi.Refuse(w, op.Invalid("9P needs a connection of HTTP/1.1"))
		return
	}
	_, _ = io.WriteString(socket, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+Protocol+"\r\n\r\n") // or the first read fails
	s.start(socket, buffered.Reader, httpapi.Origin(r, op.DoorFiles))
}

func (s *Server) start(socket net.Conn, in *bufio.Reader, from op.Origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		go func() { _ = socket.Close() }() // closing TLS may block on a write
		return
	}
	c := newConn(s, socket, from)
	s.open[c] = true
	s.running.Go(func() {
		c.serve(in)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, c)
	})
}

// Close ends every connection. What was written to a file that is still open is dropped.
func (s *Server) Close(context.Context) error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

const idleCheckEvery = 500 * time.Millisecond

// closeIdle lets go of what an idle connection holds in memory, without waiting for its next request.
func (s *Server) closeIdle() {
	for retry.Tick(s.life, idleCheckEvery) {
		if !s.path.Member().Hipaa.Load() {
			continue
		}
		s.mu.Lock()
		for c := range s.open {
			if c.signedOut() {
				_ = c.socket.SetReadDeadline(time.Now()) // closing TLS here could block on a write
			}
		}
		s.mu.Unlock()
	}
}
