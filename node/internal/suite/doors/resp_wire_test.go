package doors_test

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

var frame = redistest.Frame

func dialRedis(t *testing.T, m *nodetest.Member) *redistest.Conn {
	return redistest.Dial(t, m.RedisAddr())
}

func TestMalformedInputIsAnsweredAndEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	long := strings.Repeat("1", 70_000)
	for input, want := range map[string]string{
		"*x\r\n":                "invalid multibulk length",
		"*99999999999\r\n":      "invalid multibulk length",
		"*1\r\n:1\r\n":          "expected '$', got ':'",
		"*1\r\n$-1\r\n":         "invalid bulk length",
		"*1\r\n$+4\r\nPING\r\n": "invalid bulk length",
		"*1\r\n$9999999999\r\n": "invalid bulk length",
		"*1\r\n$2\r\nPING\r\n":  "expected CRLF…",
		"GET \"open\r\n":        "unbalanced quotes in request",
		"GET 'a'b\r\n":          "unbalanced quotes in request",
		long:                    "too big inline request",
		"*" + long:              "too big mbulk count string",
		"*1\r\n$" + long:        "too big bulk count string",
		"*x\r\nSET after 1\r\n" + strings.Repeat(long, 100): "invalid multibulk length",
	} {
		c := dialRedis(t, m)
		c.Send("PING\r\n" + input)
		c.Expect("PONG", "(error) ERR Protocol error: "+want, redistest.Closed)
		_ = c.Close()
	}
	dialRedis(t, m).Check("EXISTS after", "0")
}

func TestInputMayArriveInAnyPieces(t *testing.T) {
	t.Parallel()
	c := dialRedis(t, nodetest.Start(t))
	for _, b := range []byte("\ufeffping\n\r\n*0\r\n" + frame("SET", "k", "a\r\nb") + "  GET\tk \r\n") {
		c.Send(string([]byte{b}))
	}
	c.Expect("PONG", "OK", `"a\r\nb"`)

	// What is whole is answered while the rest is still on its way.
	c.Send("PING\r\n*2\r\n$4\r\nECHO\r\n$2\r\nh")
	c.Expect("PONG")
	c.Send("i\r\nINCR n\r\nSET half")
	_ = c.Conn.(*net.TCPConn).CloseWrite()
	c.Expect(`"hi"`, "1", redistest.Closed)
}

func TestRepliesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialRedis(t, m)
	c.Send("SET k 0\r\nNOSUCH\r\nSELECT 1\r\nGET k\r\nINCR k\r\nWHOAMI\r\nSIGNAL.RECEIVE\r\nPING\r\nINCR k\r\nQUIT\r\nINCR k\r\n")
	c.Expect("OK", "(error) ERR unknown command…", "OK", "(nil)", "1", `"{\"name\":\"default\"…`, `"{\"items\":[]…`, "PONG", "2", "OK", redistest.Closed)
	c = dialRedis(t, m)
	c.Send("SELECT 1\r\nGET k\r\n")
	c.Expect("OK", `"2"`)
}

func TestBulkAPipelineMayBeWrittenWholeBeforeAnyReplyIsRead(t *testing.T) {
	t.Parallel()
	const commands = 100_000 // far more, each way, than sockets buffer
	c := dialRedis(t, nodetest.Start(t))
	padding := strings.Repeat("x", 300)
	var pipeline strings.Builder
	for i := range commands {
		if pipeline.WriteString(frame("ECHO", padding+strconv.Itoa(i))); i%100 == 0 {
			pipeline.WriteString(frame("INCR", "n"))
		}
	}
	c.Send(pipeline.String())
	for i := range commands {
		if c.Expect(`"` + padding + strconv.Itoa(i) + `"`); i%100 == 0 {
			c.Expect(strconv.Itoa(i/100 + 1))
		}
	}
}

func TestAClientThatDoesNotReadHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	deaf, other := dialRedis(t, m), dialRedis(t, m)
	deaf.Send(frame("SET", "big", strings.Repeat("x", 1<<20)))
	deaf.Expect("OK")
	deaf.Send("INCR n\r\n" + strings.Repeat("GET big\r\n", 1000) + "INCR n\r\n")
	nodetest.Eventually(t, "the pipeline starts", func() bool { return other.Do("EXISTS n") == "1" })
	other.Check("INCR n", "2")
	_ = deaf.Close()
	awaitInfo(t, other, "connected_clients:1")
	other.Check("GET n", `"2"`)
}

func awaitInfo(t *testing.T, c *redistest.Conn, field string) {
	t.Helper()
	nodetest.Eventually(t, field, func() bool { return strings.Contains(c.Do("INFO clients"), field+`\r`) })
}

func TestBulkACommandPastALimitIsRefusedAndTheConnectionGoesOn(t *testing.T) {
	t.Parallel()
	c := dialRedis(t, nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 }))
	mebibyte := strings.Repeat("x", 1<<20)
	c.Send(frame("SET", "first", mebibyte)) // with no token, and nothing before it
	c.Expect("OK")

	c.Send("*4\r\n$3\r\nSET\r\n$1\r\nk\r\n$3145728\r\n")
	c.Expect("(error) ERR an argument has 3145728 bytes, and the limit for a value is 1048576…")
	c.Send(strings.Repeat(mebibyte, 3) + "\r\n$2\r\nNX\r\n")

	c.Send("*66\r\n$3\r\nDEL\r\n")
	for range 65 {
		c.Send("$1048576\r\n" + mebibyte + "\r\n")
	}
	c.Expect("(error) ERR the command is larger than 67108864 bytes…")

	c.Send("*1048577\r\n" + strings.Repeat("$1\r\nx\r\n", 1<<20+1))
	c.Expect("(error) ERR the command has 1048577 words…")
	c.Check("KEYS *", `["first"]`)
}

func TestConnectionsAreLimited(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxConnections = 2 })
	first, second := dialRedis(t, m), dialRedis(t, m)
	second.Check("PING", "PONG")
	third := dialRedis(t, m)
	third.Send("PING\r\n")
	third.Expect("(error) ERR max number of clients reached", redistest.Closed)
	_ = second.Close()
	awaitInfo(t, first, "connected_clients:1")
	dialRedis(t, m).Check("PING", "PONG")
}

func TestHTTPGetsNothingAndRunsNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for _, start := range []string{
		"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"GET /k HTTP/1.0\r\n\r\n",
		"OPTIONS /' HTTP/1.1\r\n\r\n",
		"SET /k HTTP/1.1\r\n\r\n",
		fmt.Sprintf("PUT /%s HTTP/1.1\r\n\r\n", strings.Repeat("a", 100_000)),
		"SET early 1\r\nhost: localhost\r\n",
		frame("POST", "/"),
	} {
		c := dialRedis(t, m)
		_, _ = io.WriteString(c, start+"SET planted 1\r\n") // the server may hang up first
		if got, _ := io.ReadAll(c); len(got) > 0 {
			t.Errorf("%.30q was answered with %q", start, got)
		}
	}
	dialRedis(t, m).Check("KEYS *", "[]")
}
