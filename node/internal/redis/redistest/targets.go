package redistest

import (
	"net"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// StartMember starts a member whose clock moves only when it is advanced.
func StartMember(t testing.TB) Target {
	m := nodetest.Start(t)
	tokens := map[string]string{}
	return Target{Addr: m.RedisAddr(), Advance: m.Clock.Advance, Token: func(tier string) string {
		if tokens[tier] == "" {
			tokens[tier] = m.Agent(tier+"_agent", tier)
		}
		return tokens[tier]
	}}
}

// StartRedis starts the redis-server on PATH, on a loopback port. Only tests tagged real may call it.
func StartRedis(t testing.TB) Target {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := free.Addr().(*net.TCPAddr)
	_ = free.Close()

	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(addr.Port), "--save", "", "--dir", t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatalf("this test needs redis-server on PATH; `make test-real` arranges that: %v", err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	nodetest.Eventually(t, "redis-server listens", func() bool {
		socket, err := net.Dial("tcp", addr.String())
		return err == nil && socket.Close() == nil
	})
	return Target{Addr: addr.String(), Advance: time.Sleep}
}
