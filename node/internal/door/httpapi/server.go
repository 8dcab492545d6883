// Package httpapi is the HTTP door: POST /v1/OPERATION, the event stream, OpenAPI and the health checks.
package httpapi

import (
	"cmp"
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
)

const (
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	readyTimeout   = 2 * time.Second
)

// transferTime is how long a client has to send, or to take, a body of that size.
func transferTime(bytes int) time.Duration {
	const slowestBytesPerSecond = 256 << 10
	return 30*time.Second + time.Duration(bytes/slowestBytesPerSecond)*time.Second
}

// Options are a door's settings.
type Options struct {
	// Hosts are the names that the door answers to, besides localhost and its own address.
	Hosts []string
	// CertifiedHosts, if set, adds the names in the door's certificate, which may be replaced.
	CertifiedHosts func() []string
	// Mounts are the other doors on this port, by ServeMux pattern. The same guard stands before them.
	Mounts map[string]http.Handler
	// Landing is the one path that a page of another site may send a browser to. Its handler must trust nothing in the request.
	Landing string
	Log     *slog.Logger
}

// Server is an open door.
type Server struct {
	path     op.Path
	hosts    []string
	landing  string
	listener *listener
	memory   *share.Memory
	http     *http.Server
	served   chan struct{}

	certifiedHosts func() []string
	cancelWaits    context.CancelFunc
}

type closingKey struct{}

// Serve answers on l, which may be a TLS listener, until Close. It returns at once.
func Serve(l net.Listener, path op.Path, opts Options) *Server {
	logger := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	limits := path.Member().Limits
	s := &Server{path: path, listener: newListener(l, limits.Connections), memory: share.MemoryOf(path.Member()), served: make(chan struct{})}
	closing, cancelWaits := context.WithCancel(context.Background())
	s.cancelWaits, s.certifiedHosts, s.landing = cancelWaits, opts.CertifiedHosts, opts.Landing
	for _, host := range opts.Hosts {
		s.hosts = append(s.hosts, hostName(host))
	}
	s.http = &http.Server{
		Handler:           s.guard(s.routes(opts.Mounts)),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		// net/http lifts this deadline once the body is in, so it does not end a wait.
		ReadTimeout: transferTime(limits.InputBytes()),
		// This one is for what net/http writes itself. An answer sets its own.
		WriteTimeout: transferTime(limits.InputBytes()) + headerTimeout,
		IdleTimeout:  idleTimeout,
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), closingKey{}, closing)
		},
		ConnContext: s.listener.admit,
		ConnState:   s.listener.track,
		ErrorLog:    log.New(serverLog{logger}, "", 0),

		DisableGeneralOptionsHandler: true, // it would answer ahead of the guard
	}
	s.http.RegisterOnShutdown(s.listener.closeUnused)
	go func() {
		defer close(s.served)
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the HTTP door stopped accepting connections", "error", err)
		}
	}()
	return s
}

// Close cancels the calls that wait, and lets the others answer until ctx ends.
func (s *Server) Close(ctx context.Context) error {
	s.cancelWaits()
	err := s.http.Shutdown(ctx)
	if err != nil {
		err = errors.Join(err, s.http.Close())
	}
	<-s.served
	return err
}

// serverLog takes net/http's own lines. Any stranger can fail a handshake, so those are not warnings.
type serverLog struct{ *slog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, "http: TLS handshake error") {
		l.Debug(text)
	} else {
		l.Warn(text)
	}
	return len(line), nil
}
