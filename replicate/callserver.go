package replicate

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// The calls that members make to each other, beside Raft's own.
const (
	askPath     = "/ask"
	probePath   = "/probe"
	termPath    = "/term"
	confirmPath = "/confirm"
	changePath  = "/change"
)

const (
	maxBodyBytes    = 1 << 30
	maxControlBytes = 64 << 10
	maxCallsAtOnce  = 1 << 15
	pingAfter       = 2 * time.Second
	pingTimeout     = 3 * time.Second
)

// refusal is an error that asking again will not cure. It survives the wire.
type refusal string

func (r refusal) Error() string { return string(r) }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

type callerKey struct{}

// Calls are HTTP/2 inside a connection that is already encrypted and admitted.
func callProtocols() (*http.Protocols, *http.HTTP2Config) {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols, &http.HTTP2Config{
		MaxConcurrentStreams: maxCallsAtOnce,
		SendPingTimeout:      pingAfter,
		PingTimeout:          pingTimeout,
	}
}

func (n *Node) callServer() *http.Server {
	routes := map[string]http.HandlerFunc{
		askPath:     n.serveAsk,
		relayPath:   n.serveRelay,
		probePath:   control(n.serveProbe),
		termPath:    control(func(context.Context, struct{}) (uint64, error) { return n.term(), nil }),
		confirmPath: control(func(ctx context.Context, _ struct{}) (uint64, error) { return n.leaderRounds.share(ctx) }),
		changePath:  control(n.applyChange),
	}
	server := &http.Server{
		ReadHeaderTimeout: handshakeTimeout,
		ErrorLog:          slog.NewLogLogger(n.cfg.Logger.Handler(), slog.LevelDebug),
		BaseContext:       func(net.Listener) context.Context { return n.life },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if member, ok := conn.(*memberConn); ok {
				return context.WithValue(ctx, callerKey{}, member.id)
			}
			return ctx
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !n.tasks.enter() {
				http.Error(w, errClosed.Error(), http.StatusServiceUnavailable)
				return
			}
			defer n.tasks.leave()
			switch route := routes[r.URL.Path]; {
			case !n.admits(callerOf(r.Context())):
				http.Error(w, errNotAdmitted.Error(), http.StatusForbidden)
			case route == nil:
				http.NotFound(w, r)
			default:
				route(w, r)
			}
		}),
	}
	server.Protocols, server.HTTP2 = callProtocols()
	return server
}

func callerOf(ctx context.Context) string {
	id, _ := ctx.Value(callerKey{}).(string)
	return id
}

// serveAsk answers with another status than 200 only if Serve has not run.
func (n *Node) serveAsk(w http.ResponseWriter, r *http.Request) {
	if n.cfg.Serve == nil {
		http.NotFound(w, r)
		return
	}
	request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer func() {
		if recover() != nil { // The value may hold data, so only the stack is logged.
			n.cfg.Logger.Error("panic while serving a member", "stack", string(debug.Stack()))
			panic(http.ErrAbortHandler)
		}
	}()
	reply(w, n.cfg.Serve(r.Context(), request))
}

func reply(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // The caller sees a short body.
}

// control serves one of this package's own small calls.
func control[In, Out any](serve func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxControlBytes))
		if err == nil {
			err = cbor.Unmarshal(body, &in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, err := serve(r.Context(), in)
		if err == nil {
			body, err = cbor.Marshal(out)
		}
		switch {
		case err == nil:
			reply(w, body)
		case isRefusal(err):
			http.Error(w, err.Error(), http.StatusConflict)
		default:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}
