package node_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"9fans.net/go/plan9"
	ninep "9fans.net/go/plan9/client"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const crampedBytes = 2 << 20

// cramped is a member with little memory for clients, and two identities.
type cramped struct {
	*nodetest.Member
	t         *testing.T
	hog, good string
}

func startCramped(t *testing.T, connections int) cramped {
	m := nodetest.Start(t, func(c *node.Config) {
		c.MaxValueSize, c.ClientMemory, c.MaxConnections, c.NinePAddr = crampedBytes/4, crampedBytes, connections, "127.0.0.1:0"
	})
	return cramped{m, t, m.Agent("hog", "contributor"), m.Agent("good", "contributor")}
}

func (m cramped) redis(token string) *redistest.Conn {
	c := redistest.Dial(m.t, m.RedisAddr())
	c.Check("AUTH "+token, "OK")
	return c
}

func (m cramped) web() *redistest.Conn {
	return redistest.Dial(m.t, strings.TrimPrefix(m.URL(), "http://"))
}

func (m cramped) metric(name string) float64 {
	response, err := http.Get(m.URL() + "/metrics")
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	value, _ := strconv.ParseFloat(regexp.MustCompile(`\nfolkmoot_` + name + ` (\S+)`).FindStringSubmatch(string(text))[1], 64)
	return value
}

// offer writes what the door may hang up on.
func offer(conn net.Conn, text string) { _, _ = io.WriteString(conn, text) }

func post(token string, declared int, body string) string {
	return fmt.Sprintf("POST /v1/whoami HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", token, declared, body)
}

func TestBulkWhatClientsHoldIsBoundedAtEveryDoor(t *testing.T) {
	t.Parallel()
	value := strings.Repeat("v", crampedBytes/5)
	ways := map[string]func(m cramped) io.Closer{
		"half a command": func(m cramped) io.Closer {
			c := m.redis(m.hog)
			offer(c, redistest.Frame("SET", "k", value)[:len(value)])
			return c
		},
		"an open transaction": func(m cramped) io.Closer {
			c := m.redis(m.hog)
			offer(c, "MULTI\r\n"+strings.Repeat("SET k v\r\n", 2000))
			return c
		},
		"watched keys": func(m cramped) io.Closer {
			c := m.redis(m.hog)
			for i := range 8 {
				offer(c, redistest.Frame("WATCH", fmt.Sprint(i, value[:50_000])))
			}
			return c
		},
		"input behind a wait": func(m cramped) io.Closer {
			c := m.redis(m.hog)
			offer(c, "BLPOP none 0\r\n"+redistest.Frame("ECHO", value))
			return c
		},
		"unread replies": func(m cramped) io.Closer {
			c := m.redis(m.hog)
			offer(c, strings.Repeat("GET big\r\n", 100))
			return c
		},
		"unread messages": func(m cramped) io.Closer {
			c, publisher := m.redis(m.hog), m.redis(m.good)
			channel := c.LocalAddr().String()
			c.Check("SUBSCRIBE "+channel, "[…")
			if m.metric("redis_subscribed_connections") == 1 && m.metric("clients_evicted_total") == 0 {
				for range 30 { // past what sockets hold
					publisher.Send(redistest.Frame("PUBLISH", channel, value))
					publisher.Reply()
				}
			}
			return c
		},
		"half a body": func(m cramped) io.Closer {
			c := m.web()
			offer(c, post(m.hog, len(value)+1, value))
			return c
		},
		"fids": func(m cramped) io.Closer {
			conn, err := ninep.Dial("tcp", m.NinePAddr())
			if err != nil {
				m.t.Fatal(err)
			}
			tree, err := conn.Attach(nil, "hog", m.hog)
			for i := 0; i < 400 && err == nil; i++ {
				_, err = tree.Open("doc", plan9.OREAD)
			}
			return closer(func() { _ = conn.Close() })
		},
	}
	for name, hold := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := startCramped(t, 0)
			good := m.redis(m.good)
			store := func() {
				good.Send(redistest.Frame("SET", "big", value))
				good.Expect("OK")
			}
			store()
			var held []io.Closer
			for range 8 {
				held = append(held, hold(m))
			}
			nodetest.Eventually(t, "some are evicted, and the rest fit", func() bool {
				return m.metric("clients_evicted_total") > 0 && m.metric("client_memory_bytes") <= crampedBytes
			})
			store()
			for _, c := range held {
				_ = c.Close()
			}
			nodetest.Eventually(t, "all is given back", func() bool { return m.metric("client_memory_bytes") == 0 })
		})
	}
}

type closer func()

func (c closer) Close() error { c(); return nil }

func TestAnEvictedClientIsToldWhatWasNotRun(t *testing.T) {
	t.Parallel()
	m := startCramped(t, 0)
	c, value := m.redis(m.hog), strings.Repeat("v", crampedBytes/5)
	go offer(c, "INCR n\r\n"+redistest.Frame("MSET", "a", value, "b", value, "c", value, "d", value, "e", value, "f", value)+"INCR n\r\n")
	c.Expect("1", "(error) TRYAGAIN this member's memory for clients is used up…", redistest.Closed)
	m.redis(m.good).Check("MGET n a", `["1", (nil)]`)
}

func TestAFullDoorStillTakesAnotherIdentity(t *testing.T) {
	t.Parallel()
	m := startCramped(t, 2)
	oldest, newer := m.redis(m.hog), m.redis(m.hog)
	redistest.Dial(t, m.RedisAddr()).Check("AUTH "+m.hog, "(error) ERR max number of clients reached")
	redistest.Dial(t, m.RedisAddr()).Expect("(error) ERR max number of clients reached", redistest.Closed)
	good := redistest.Dial(t, m.RedisAddr())
	good.Check("HELLO 2 AUTH any "+m.good, "[…")
	good.Check("SET k v", "OK")
	oldest.Expect("(error) ERR max number of clients reached", redistest.Closed)
	newer.Check("PING", "PONG")

	for i, token := range []string{m.hog, m.hog, m.hog, m.good} {
		c, status := m.web(), make([]byte, len("HTTP/1.1 200"))
		c.Send(post(token, 0, ""))
		if _, err := io.ReadFull(c, status); err != nil || strings.HasSuffix(string(status), "200") == (i == 2) {
			t.Errorf("HTTP connection %d: %s, %v", i+1, status, err)
		}

		conn, err := ninep.Dial("tcp", m.NinePAddr())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, err := conn.Attach(nil, "someone", token); (err == nil) == (i == 2) {
			t.Errorf("9P connection %d: %v", i+1, err)
		}
	}
}
