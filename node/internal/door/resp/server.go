// Package resp is the door for Redis clients: RESP2, RESP3 and inline commands.
//
// One goroutine serves each connection. A reader splits its input into
// commands, which queue until the input runs dry and then go down the path
// together. Replies leave through an outbox, which never blocks its sender.
package resp

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/retry"
)

const (
	handshakeTimeout = 10 * time.Second
	acceptRetry      = 50 * time.Millisecond
	// maxTurnedAway bounds the dismissed connections that linger until their clients have heard. Others are told and closed.
	maxTurnedAway = 128
)

// Server serves the Redis protocol on one listener.
type Server struct {
	listener net.Listener
	path     op.Path
	member   *op.Member
	counts   *redisproto.Clients
	stats    *redisproto.Stats
	clients  clients
	seats    *share.Seats
	memory   *share.Memory
	log      *slog.Logger

	precedence precedence

	accepting     context.Context // ends when Close begins
	stopAccepting context.CancelFunc
	running       context.Context // ends when Close will wait no longer
	abort         context.CancelFunc
	goroutines    sync.WaitGroup
	turnedAway    chan struct{}

	httpWarning, acceptWarning, slowWarning, tlsWarning rate.Sometimes
}

// Serve starts serving l, which may be a TLS listener, and returns at once.
func Serve(l net.Listener, path op.Path, log *slog.Logger) *Server {
	s := &Server{
		listener: l, path: path, member: path.Member(), log: log,
		counts:      redisproto.ClientCounts.Of(path.Member()),
		stats:       redisproto.StatsOf(path.Member()),
		clients:     clients{byID: map[int64]*conn{}},
		seats:       share.NewSeats(path.Member().Limits.Connections),
		memory:      share.MemoryOf(path.Member()),
		slowWarning: rate.Sometimes{Interval: time.Minute},
		tlsWarning:  rate.Sometimes{Interval: time.Minute},
		turnedAway:  make(chan struct{}, maxTurnedAway),
		httpWarning: rate.Sometimes{Interval: time.Minute}, acceptWarning: rate.Sometimes{Interval: time.Minute},
	}
	s.precedence.backlogs = map[clientKey]map[*backlog]bool{}
	s.accepting, s.stopAccepting = context.WithCancel(context.Background())
	s.running, s.abort = context.WithCancel(context.Background())
	s.counts.Port.Store(int64(addrPort(l.Addr()).Port()))
	s.goroutines.Go(s.accept)
	s.goroutines.Go(s.weighSubscribers)
	return s
}

// Close stops accepting, cancels calls that wait, and lets the others answer.
// If ctx ends first, it cuts them off and returns ctx's error.
func (s *Server) Close(ctx context.Context) error {
	s.stopAccepting()
	_ = s.listener.Close() // fails only when repeated
	stop := context.AfterFunc(ctx, s.abort)
	defer s.abort()
	s.goroutines.Wait()
	if !stop() {
		return ctx.Err()
	}
	return nil
}

func (s *Server) accept() {
	// Members start from different numbers, so that behind a load balancer an id from one names no connection of another.
	lastID := rand.Int64N(1<<20) << 24
	for {
		socket, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.acceptWarning.Do(func() {
				s.log.Warn("cannot accept a Redis connection; if files have run out, raise the limit (ulimit -n)", "error", err)
			})
			if !retry.Sleep(s.accepting, acceptRetry) {
				return
			}
		default:
			lastID++
			c := newConn(s, socket, lastID)
			if c.seat.Seated() {
				c.sit()
			}
			s.goroutines.Go(c.serve)
		}
	}
}
