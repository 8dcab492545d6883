package mcp

import (
	"context"
	"net/http"
	"sync"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/retry"
)

// heartbeat keeps a quiet stream open through proxies, and finds a client that has gone.
const heartbeat = 30 * time.Second

// stream serves a request that listens for notifications, until ctx ends or the caller is refused.
func (s *session) stream(ctx context.Context, w *writer, r *http.Request) error {
	cursor, err := s.mark(ctx)
	if err != nil {
		return err
	}
	allowed, err := s.allowed(ctx)
	if err != nil {
		return err
	}
	s.changes.firstSight(allowed)

	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()
	// The SDK drops what is sent before it has opened the stream.
	w.opened = sync.OnceFunc(func() {
		helpers.Go(func() { s.follow(ctx, cursor); cancel() })
		helpers.Go(func() {
			for retry.Sleep(ctx, heartbeat) {
				_, _ = w.Write([]byte(":\n\n")) // a failure ends the request's context
				w.Flush()
			}
		})
	})
	s.handler.ServeHTTP(w, r.WithContext(ctx))
	return nil
}

// writer gives each write a deadline, in place of the one for the whole request.
type writer struct {
	http.ResponseWriter
	opened func() // if set, called after each flush

	mu sync.Mutex
}

func (w *writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	httpapi.AllowTimeFor(w.ResponseWriter, len(data))
	return w.ResponseWriter.Write(data)
}

func (w *writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{}) // once passed, it could not be moved
	if w.opened != nil {
		w.opened()
	}
}
