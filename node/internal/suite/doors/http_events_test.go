package doors_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

type stream struct {
	t *testing.T
	*bufio.Reader
}

func readStream(t *testing.T, conn net.Conn) stream {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("got %+v, %v", response, err)
	}
	t.Cleanup(func() { conn.Close(); response.Body.Close() })
	return stream{t, bufio.NewReader(response.Body)}
}

func openStream(t *testing.T, m *nodetest.Member, token, query string, headers ...string) stream {
	t.Helper()
	conn := dialHTTP(t, m)
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, request("GET /v1/events"+query, "", append(headers, "Authorization: Bearer "+token)...))
	return readStream(t, conn)
}

// expect reads the next event, and returns its id.
func (s stream) expect(event, data string) (id string) {
	s.t.Helper()
	fields := map[string]string{}
	for line := ""; line != "\n" || fields["event"] == ""; {
		var err error
		if line, err = s.ReadString('\n'); err != nil {
			s.t.Fatalf("waiting for %s: %v", event, err)
		}
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		fields[name] = value
	}
	if fields["event"] != event || !strings.Contains(fields["data"], data) {
		s.t.Fatalf("got %v, want %s with %s", fields, event, data)
	}
	return fields["id"]
}

func (s stream) expectEnd(kind string) {
	s.t.Helper()
	s.expect("end", `"kind":"`+kind+`"`)
	if rest, err := io.ReadAll(s); len(rest) > 0 || err != nil {
		s.t.Errorf("after the end: %q, %v", rest, err)
	}
}

func TestAStreamResumesAndEndsWithItsTokenOrMember(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "observer")
	s := openStream(t, m, ann, "?kinds=signal,lock")
	start := s.expect("ready", "")
	m.Do(m.Admin, "presence.beat", `{"team":"a"}`)
	m.Do(m.Admin, "signal.send", `{"type":"hi"}`)
	last := s.expect("change", `"kind":"signal","name":"1"`)
	ann = m.Do(ann, "identity.rotate", "")["token"].(string)
	s.expectEnd("unauthenticated")

	m.Do(m.Admin, "signal.send", `{"type":"hi"}`)
	s = openStream(t, m, ann, "?kinds=signal&after="+start, "Last-Event-ID: "+last)
	s.expect("change", `"name":"2"`)
	s.expect("ready", "")
	m.Restart()
	s.expectEnd("unavailable")

	s = openStream(t, m, ann, "?after="+start)
	s.expect("reset", "")
	s.expect("ready", "")

	auth := "Authorization: Bearer " + ann
	ask(t, m, "GET /v1/events", "").expect(t, 401, "token")
	ask(t, m, "GET /v1/events?kinds=nope", "", auth).expect(t, 400, "no kind of event")
	ask(t, m, "GET /v1/events?kind=task", "", auth).expect(t, 400, "unknown parameter")
	ask(t, m, "GET /v1/events?after=1&after=2", "", auth).expect(t, 400, "twice")
	ask(t, m, "POST /v1/events", "", auth).expect(t, 405, "use GET")
}

// quietPath answers its first call, and has nothing for any other.
type quietPath struct {
	slowPath
	calls, ended *atomic.Int32
}

func (p quietPath) Do(ctx context.Context, _ op.Principal, _ []op.Call) []op.Result {
	defer p.ended.Add(1)
	if p.calls.Add(1) > 1 {
		<-ctx.Done()
	}
	return []op.Result{{Body: []byte(`{"items":[],"next":"7"}`)}}
}

func TestAQuietStreamBeatsWithoutCallsUntilItsClientStopsReading(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		path := quietPath{slowPath{member: &op.Member{Catalog: catalog.New(), Limits: op.DefaultLimits}}, new(atomic.Int32), new(atomic.Int32)}
		l := pipeListener{make(chan net.Conn), make(chan struct{})}
		door := httpapi.Serve(l, path, httpapi.Options{})
		defer func() { _ = door.Close(context.Background()) }()
		conn := l.send(request("GET /v1/events", ""))
		s, start := readStream(t, conn), time.Now()
		s.expect("ready", "")
		for range 2 * 240 { // a comment and a blank line each
			if _, err := s.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
		}
		if passed := time.Since(start); passed != time.Hour || path.calls.Load() != 2 {
			t.Errorf("240 heartbeats took %v and %d calls", passed, path.calls.Load())
		}
		time.Sleep(time.Minute)
		if conn.SetDeadline(time.Now()) == nil || path.ended.Load() != 2 {
			t.Error("the connection is still open, or its call still waits")
		}
	})
}
