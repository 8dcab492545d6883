package resp

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"folkmoot/node/internal/op"
)

// These tests need minutes to pass, so they run on pipes, in synctest's time.

type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if socket, ok := <-p; ok {
		return socket, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return nil }

// slowPath takes a second over each call, and answers with a megabyte.
type slowPath struct {
	op.Path
	member *op.Member
	calls  int
}

const slowReplyBytes = 1 << 20

func (p *slowPath) Member() *op.Member { return p.member }

func (p *slowPath) Do(context.Context, op.Principal, []op.Call) []op.Result {
	time.Sleep(time.Second)
	p.calls++
	return []op.Result{{Body: make([]byte, slowReplyBytes)}}
}

func servePipe(wrap func(net.Conn) net.Conn) (*Server, *slowPath, net.Conn) {
	path := &slowPath{member: &op.Member{Catalog: op.NewCatalog(Feature), Limits: op.DefaultLimits}}
	listener := make(pipes)
	s := Serve(listener, path, slog.New(slog.DiscardHandler))
	client, socket := net.Pipe()
	listener <- wrap(socket)
	return s, path, client
}

func plain(socket net.Conn) net.Conn { return socket }

func TestAClientThatNeverReadsIsHeldUpAndThenCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, path, client := servePipe(plain)
		defer s.Close(t.Context())
		_, _ = io.WriteString(client, strings.Repeat("PING\r\n", 1000))
		time.Sleep(writeTimeout)
		if s.counts.Connected.Load() != 1 {
			t.Error("it was cut off early")
		}
		time.Sleep(2 * time.Second)
		if s.counts.Connected.Load() != 0 || path.calls != 1 {
			t.Errorf("%d are connected, and %d calls ran", s.counts.Connected.Load(), path.calls)
		}
	})
}

func TestASilentTLSClientIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, client := servePipe(func(socket net.Conn) net.Conn { return tls.Server(socket, &tls.Config{}) })
		defer s.Close(t.Context())
		start := time.Now()
		if _, err := io.ReadAll(client); err != nil || time.Since(start) != handshakeTimeout {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestCloseLetsARunningCallAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, client := servePipe(plain)
		_, _ = io.WriteString(client, "PING\r\n")
		synctest.Wait()
		closed := make(chan error)
		go func() { closed <- s.Close(t.Context()) }()
		got, _ := io.ReadAll(client)
		if err := <-closed; err != nil || len(got) != slowReplyBytes {
			t.Errorf("%d bytes came: %v", len(got), err)
		}
	})
}

func TestCloseGivesUpWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, client := servePipe(plain)
		_, _ = io.WriteString(client, "PING\r\n")
		synctest.Wait()
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if err := s.Close(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 5*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}
