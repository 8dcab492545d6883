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
	return StartServer(t, "redis-server")
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	defer func() { _ = free.Close() }()
	return strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
}

// StartServer is StartRedis for any program that takes Redis's flags, with some more of those.
func StartServer(t testing.TB, program string, flags ...string) Target {
	t.Helper()
	port := FreePort(t)
	addr := "127.0.0.1:" + port
	server := exec.Command(program, append([]string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir()}, flags...)...)
	if err := server.Start(); err != nil {
		t.Fatalf("this test needs %s; `make test-real` arranges that: %v", program, err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	nodetest.Eventually(t, program+" listens", func() bool {
		socket, err := net.Dial("tcp", addr)
		return err == nil && socket.Close() == nil
	})
	return Target{Addr: addr, Advance: time.Sleep}
}
