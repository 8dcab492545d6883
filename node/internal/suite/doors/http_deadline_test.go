package doors_test

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

// These tests are about hours passing on open connections, so they run on
// synctest's clock, over pipes, against a path whose every call takes an hour.

type slowPath struct {
	op.Path
	member *op.Member
}

func (p slowPath) Member() *op.Member { return p.member }

func (slowPath) Do(ctx context.Context, _ op.Principal, _ []op.Call) []op.Result {
	select {
	case <-time.After(time.Hour):
		return []op.Result{{Body: []byte(`{"done":true}`)}}
	case <-ctx.Done():
		return []op.Result{{Err: op.Unavailable("cancelled")}}
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error   { close(l.closed); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// send opens a connection, and returns once the door has done all it can with text.
func (l pipeListener) send(text string) net.Conn {
	client, server := net.Pipe()
	l.conns <- server
	if text != "" {
		_, _ = io.WriteString(client, text)
	}
	synctest.Wait()
	return client
}

func serveSlowly(t *testing.T) (pipeListener, *httpapi.Server) {
	catalog := op.NewCatalog(op.Feature{Rows: []*op.Row{
		{Spec: op.Spec{Name: "wait"}, Native: &op.Native{}, Waits: true},
		{Spec: op.Spec{Name: "work"}, Native: &op.Native{}},
	}})
	l := pipeListener{make(chan net.Conn), make(chan struct{})}
	s := httpapi.Serve(l, slowPath{member: &op.Member{Catalog: catalog, Limits: op.DefaultLimits}}, httpapi.Options{})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := s.Close(ctx); err != nil {
			t.Error(err)
		}
	})
	return l, s
}

func TestWaitOutlastsTheDeadlines(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		l, _ := serveSlowly(t)
		for _, body := range []string{"", "{}"} {
			receive(t, l.send(request("POST /v1/wait", body))).expect(t, 200, "done")
		}
	})
}

func TestStalledClientsAreDropped(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		l, _ := serveSlowly(t)
		stalled := map[string]net.Conn{
			"silent":       l.send(""),
			"half a head":  l.send("POST /v1/work HTTP/1.1\r\nHo"),
			"half a body":  l.send(request("POST /v1/work", "{", "Content-Length: 2")),
			"not reading":  l.send(request("GET /healthz", "")),
			"idle between": l.send(request("GET /healthz", "")),
		}
		receive(t, stalled["idle between"]).expect(t, 200, "ok")
		time.Sleep(5 * time.Minute)
		for name, conn := range stalled {
			// A pipe takes no deadline once its other end is closed.
			if conn.SetDeadline(time.Now()) == nil {
				t.Errorf("%s: the connection is still open", name)
			}
		}
	})
}

func TestCloseCancelsOnlyWaits(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		l, s := serveSlowly(t)
		waiting, working := l.send(request("POST /v1/wait", "")), l.send(request("POST /v1/work", ""))
		closed := make(chan error)
		go func() { closed <- s.Close(t.Context()) }()
		receive(t, waiting).expect(t, 503, "cancelled")
		receive(t, working).expect(t, 200, "done")
		if err := <-closed; err != nil {
			t.Error(err)
		}
	})
}

func TestCloseGivesUpWithItsContext(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		l, s := serveSlowly(t)
		working := l.send(request("POST /v1/work", ""))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := s.Close(ctx); err == nil {
			t.Error("Close hid that it cut a call short")
		}
		if rest, _ := io.ReadAll(working); len(rest) > 0 {
			t.Errorf("the call still answered: %s", rest)
		}
	})
}
