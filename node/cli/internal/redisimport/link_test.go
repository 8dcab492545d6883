package redisimport

import (
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
)

// canned is a connection that gives these answers, whatever it is sent.
type canned struct {
	net.Conn
	answers io.Reader
	sent    strings.Builder
}

func (c *canned) Read(p []byte) (int, error)    { return c.answers.Read(p) }
func (c *canned) Write(p []byte) (int, error)   { return c.sent.Write(p) }
func (*canned) SetReadDeadline(time.Time) error { return nil }
func (*canned) Close() error                    { return nil }

func linkTo(answers ...string) (link, *canned) {
	c := &canned{answers: strings.NewReader(strings.Join(answers, "\r\n") + "\r\n")}
	return link{Server: Server{Password: "secret"}, conn: redis.NewConn(c, 0, 0)}, c
}

func TestARedisWithoutUsersIsSentThePasswordAlone(t *testing.T) {
	l, c := linkTo("-ERR wrong number of arguments for 'auth' command", "+OK")
	if err := l.signIn(); err != nil || !strings.HasSuffix(c.sent.String(), "AUTH\r\n$6\r\nsecret\r\n") {
		t.Errorf("%v, after sending %q", err, &c.sent)
	}
	l, _ = linkTo("-ERR wrong number of arguments for 'auth' command", "-ERR invalid password")
	if err := l.signIn(); !errors.As(err, new(broken)) || !strings.Contains(err.Error(), "refused the sign-in") {
		t.Errorf("a wrong password gave %v", err)
	}
}

func TestAnAbortedTransactionRefusesEachCommand(t *testing.T) {
	l, _ := linkTo("+OK", "+QUEUED", "-NOPERM no", "-EXECABORT discarded")
	answers, err := l.transact(t.Context(), []words{{"SET", "a", 1}, {"SET", "b", 2}})
	if want := []any{redis.Error("EXECABORT discarded"), redis.Error("NOPERM no")}; err != nil || !reflect.DeepEqual(answers, want) {
		t.Fatalf("got %v, %v", answers, err)
	}
	if cause := firstRefusal(answers); !errors.Is(cause, answers[1].(error)) {
		t.Errorf("the cause is given as %v", cause)
	}
}

func TestTroubleInATransactionEndsTheImport(t *testing.T) {
	for phrase, exec := range map[string]string{"cannot go on": "*1\r\n-OOM full", "0 answers to 1 commands": "*0", "EOF": "*1"} {
		l, _ := linkTo("+OK", "+QUEUED", exec)
		_, err := l.transact(t.Context(), []words{{"SET", "a", 1}})
		if !errors.As(err, new(broken)) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q gave %v, want %q", exec, err, phrase)
		}
	}
}
