package doors_test

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const (
	noAuth  = "(error) NOAUTH …"
	isAlice = `"{\"name\":\"alice\"…`
)

func TestEachWayToSignIn(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token := m.Agent("alice", "contributor")
	for command, want := range map[string]string{
		"AUTH " + token:                          "OK",
		"auth admin " + token:                    "OK",
		"HELLO 2 AUTH default " + token:          `["server", "redis", "version", "8.4.0", "proto", 2…`,
		"HELLO 3 SETNAME w AUTH anyone " + token: `{"server": "redis", "version": "8.4.0", "proto": 3…`,
	} {
		c := dialRedis(t, m)
		c.Check("WHOAMI", noAuth)
		c.Check(command, want)
		c.Check("WHOAMI", isAlice)
	}
}

func TestBeforeSignInNothingElseRuns(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token, big := m.Agent("alice", "contributor"), strings.Repeat("x", 100_000)
	c := dialRedis(t, m)
	for _, command := range []string{"PING", "GET k", "SELECT 1", "CLIENT SETNAME w", "HELLO 2 SETNAME w", "CLIENT INFO", "COMMAND", "INFO", "READONLY"} {
		c.Check(command, noAuth)
	}
	c.Check("HELLO 3 AUTH default wrong", "(error) WRONGPASS …")
	c.Check("HELLO", `["server"…`)
	if got := c.Do("HELLO"); !strings.Contains(got, `"modules", [["name", "search", "ver", 80400`) {
		t.Errorf("HELLO gave %s", got)
	}

	// The refusal comes before the bytes do, so they are never held.
	c.Send("*2\r\n$4\r\nECHO\r\n$100000\r\n")
	c.Expect(noAuth)
	c.Send(big + "\r\n" + frame("AUTH", token) + frame("SET", "k", big))
	c.Expect("OK", "OK")

	c.Check("CLIENT GETNAME", "(nil)")
	c.Check("AUTH wrong", "(error) WRONGPASS …")
	c.Check("WHOAMI", isAlice)
	c.Check("RESET", "RESET")
	c.Send("*11\r\n")
	c.Expect(noAuth)
}

func TestAChangeOfRightsBitesOnAnOpenConnection(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialRedis(t, m)
	c.Check("AUTH "+m.Agent("alice", "contributor"), "OK")
	c.Check("SET k v", "OK")
	m.Do(m.Admin, "identity.update", `{"name":"alice","tier":"observer"}`)
	c.Check("SET k w", "(error) NOPERM …")
	token := m.Do(m.Admin, "identity.rotate", `{"name":"alice"}`)["token"].(string)
	c.Check("GET k", noAuth)
	c.Check("AUTH "+token, "OK")
	c.Check("GET k", `"v"`)
}

const receiveSignal = `SIGNAL.RECEIVE '{"type":"go","wait":"1h"}'` + "\r\n"

func TestAWaitingCallKeepsWhatArrivesMeanwhile(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, other := dialRedis(t, m), dialRedis(t, m)
	c.Send("INCR n\r\n" + receiveSignal)
	c.Expect("1")
	c.Send(frame("ECHO", strings.Repeat("x", 100_000)) + "INCR n\r\n")
	other.Check("GET n", `"1"`)
	other.Check(`SIGNAL.SEND '{"type":"go"}'`, `"{…`)
	c.Expect(`"{\"items\":[{…`, `"xxx…`, "2")
	c.Check("PING", "PONG")
}

func TestAWaitingCallEndsWhenItsClientGoes(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, other := dialRedis(t, m), dialRedis(t, m)
	c.Send(receiveSignal + "SET after 1\r\n")
	awaitInfo(t, other, "blocked_clients:1")
	_ = c.Close()
	awaitInfo(t, other, "connected_clients:1")
	awaitInfo(t, other, "blocked_clients:0")
	other.Check("EXISTS after", "0")
}

func TestStoppingAnswersAWaitingCall(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, idle := dialRedis(t, m), dialRedis(t, m)
	c.Send(receiveSignal)
	awaitInfo(t, idle, "blocked_clients:1")
	m.Stop()
	c.Expect("(error) TRYAGAIN …", redistest.Closed)
	idle.Expect(redistest.Closed)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.TLSNames = []string{"localhost"} })
	authority, err := os.ReadFile(filepath.Join(m.Config.DataDir, "ca.pem"))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	socket, err := tls.Dial("tcp", m.RedisAddr(), &tls.Config{RootCAs: roots, ServerName: "localhost"})
	if err != nil {
		t.Fatal(err)
	}
	c, big := redistest.Wrap(t, socket), strings.Repeat("x", 1<<20)
	c.Send("SIGNAL.RECEIVE\r\n" + frame("SET", "k", big) + "GET k\r\n")
	c.Expect(`"{\"items\":[]…`, "OK", `"`+big+`"`)
	c.Send("STRLEN k\r\n")
	_ = socket.CloseWrite()
	c.Expect("1048576", redistest.Closed)
}

func TestGoRedis(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token, ctx := m.Agent("alice", "contributor"), t.Context()
	for _, protocol := range []int{2, 3} {
		c := goredis.NewClient(&goredis.Options{
			Addr: m.RedisAddr(), Password: token, Protocol: protocol, DB: protocol, ClientName: "smoke", ReadTimeout: time.Minute,
		})
		defer c.Close()
		pipe := c.Pipeline()
		pipe.Set(ctx, "n", 41, time.Minute)
		sum, ttl, client, commands := pipe.Incr(ctx, "n"), pipe.TTL(ctx, "n"), pipe.ClientInfo(ctx), pipe.Command(ctx)
		if _, err := pipe.Exec(ctx); err != nil {
			t.Fatal(err)
		}
		if sum.Val() != 42 || ttl.Val() != time.Minute {
			t.Errorf("%v; %v", sum, ttl)
		}
		if info := client.Val(); info.Name != "smoke" || info.User != "alice" || info.DB != protocol || info.Resp != protocol {
			t.Errorf("CLIENT INFO: %+v", info)
		}
		all := commands.Val()
		if !all["get"].ReadOnly || all["mset"].StepCount != 2 || all["client"].Arity != -2 || all["pattern.promote"] == nil {
			t.Errorf("COMMAND: %+v, %+v, %+v", all["get"], all["mset"], all["client"])
		}
		maps.DeleteFunc(all, func(name string, _ *goredis.CommandInfo) bool { return strings.Contains(name, "|") })
		if count, err := c.Do(ctx, "command", "count").Int(); count != len(all) {
			t.Errorf("COMMAND COUNT is %d of %d: %v", count, len(all), err)
		}
	}
}
