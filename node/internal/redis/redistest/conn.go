// Package redistest talks to a member, or to a real Redis, over TCP, and replays transcripts against either.
package redistest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience is only there so that a broken test ends.
const patience = 2 * time.Minute

// Closed is what Reply returns once the server has closed the connection.
const Closed = "(closed)"

// Conn is a bare client, which shows each reply as one line of text:
//
//	OK  (error) ERR why  7  "bulk"  (nil)  (nil array)  [array]  {map: value}  (set)[…]  (push)[…]
//	(double) 1.5  (true)  (verbatim) "txt:text"
type Conn struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader

	resp3  bool // so that a null of the other protocol stands out
	sorted bool // for replies whose order is not defined
}

// Dial connects for the length of the test.
func Dial(t testing.TB, addr string) *Conn {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	return Wrap(t, socket)
}

// Wrap is Dial for a connection that is already open.
func Wrap(t testing.TB, socket net.Conn) *Conn {
	t.Cleanup(func() { _ = socket.Close() })
	return &Conn{Conn: socket, t: t, in: bufio.NewReader(socket)}
}

// Frame encodes a command as client libraries do.
func Frame(words ...string) string {
	var frame strings.Builder
	fmt.Fprintf(&frame, "*%d\r\n", len(words))
	for _, word := range words {
		fmt.Fprintf(&frame, "$%d\r\n%s\r\n", len(word), word)
	}
	return frame.String()
}

// Send writes bytes as they are.
func (c *Conn) Send(raw string) {
	c.t.Helper()
	_ = c.SetWriteDeadline(time.Now().Add(patience))
	if _, err := io.WriteString(c, raw); err != nil {
		c.t.Fatalf("sending %.60q: %v", raw, err)
	}
}

// Do sends an inline command and returns its reply.
func (c *Conn) Do(line string) string {
	c.t.Helper()
	c.Send(line + "\r\n")
	return c.Reply()
}

// Check sends an inline command, and fails the test unless its reply is as Expect wants.
func (c *Conn) Check(line, want string) {
	c.t.Helper()
	c.Send(line + "\r\n")
	c.Expect(want)
}

// Expect fails the test unless the next replies are those given. One that ends in … is a prefix.
func (c *Conn) Expect(replies ...string) {
	c.t.Helper()
	for _, want := range replies {
		if got := c.Reply(); abridge(got, want) != want {
			c.t.Fatalf("got  %.300s\nwant %.300s", got, want)
		}
	}
}

// abridge returns want if that ends in … and got starts like it, and otherwise got.
func abridge(got, want string) string {
	if prefix, loose := strings.CutSuffix(want, "…"); loose && strings.HasPrefix(got, prefix) {
		return want
	}
	return got
}

// Reply reads one reply.
func (c *Conn) Reply() string {
	c.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(patience))
	if _, err := c.in.Peek(1); errors.Is(err, io.EOF) {
		return Closed
	}
	text, err := c.read()
	if err != nil {
		c.t.Fatalf("reading a reply: %v", err)
	}
	return text
}

func (c *Conn) read() (string, error) {
	line, err := c.in.ReadString('\n')
	if err != nil {
		return "", err
	}
	kind, text := line[0], strings.TrimSuffix(line[1:], "\r\n")
	size, _ := strconv.Atoi(text)
	switch {
	case kind == '+' || kind == ':':
		return text, nil
	case kind == '-':
		return strings.TrimSpace("(error) " + text), nil
	case kind == ',':
		return "(double) " + text, nil
	case kind == '#':
		return fmt.Sprintf("(%t)", text == "t"), nil
	case size < 0 && c.resp3:
		return "(nil of RESP2)", nil
	case kind == '_' || kind == '$' && size < 0:
		return "(nil)", nil
	case size < 0:
		return "(nil array)", nil
	case kind == '$' || kind == '=':
		data := make([]byte, size+2)
		_, err := io.ReadFull(c.in, data)
		return map[byte]string{'=': "(verbatim) "}[kind] + strconv.Quote(string(data[:size])), err
	case kind == '%':
		items, err := c.readItems(size, 2)
		return "{" + items + "}", err
	case kind == '*' || kind == '~' || kind == '>':
		items, err := c.readItems(size, 1)
		return map[byte]string{'~': "(set)", '>': "(push)"}[kind] + "[" + items + "]", err
	}
	return "", fmt.Errorf("%.60q is not a reply", line)
}

func (c *Conn) readItems(count, partsEach int) (string, error) {
	items, parts := make([]string, count), make([]string, partsEach)
	for i := range items {
		for j := range parts {
			var err error
			if parts[j], err = c.read(); err != nil {
				return "", err
			}
		}
		items[i] = strings.Join(parts, ": ")
	}
	if c.sorted {
		slices.Sort(items)
	}
	return strings.Join(items, ", "), nil
}
